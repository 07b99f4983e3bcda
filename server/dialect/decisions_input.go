package dialect

import (
	"slices"
	"strconv"
	"strings"
)

// mostPieces bounds the items of an input, and the parts of one.
const mostPieces = 16384

// transcript is the input of a Decisions request. One text from a user is read as it stands. Anything else is read
// as a JSON array of {speaker: content}, so that no text can pose as another speaker and no span crosses two parts.
type transcript struct {
	node
	// sources has each piece's JSON pointer into the input.
	sources []string
}

type piece struct {
	speaker string
	content node
}

func readInput(n node) transcript {
	if !n.is("a string or an array of items", '"', '[') || n.kind() == '"' {
		return transcript{node: n}
	}
	items, calls := n.items(mostPieces), map[string]string{}
	n.count(len(items), 0, mostPieces)
	var pieces []piece
	for _, item := range items {
		speaker, parts := readItem(item.object(), calls)
		for _, part := range parts {
			pieces = append(pieces, piece{speaker, part})
		}
	}
	t := transcript{node: n}
	switch {
	case len(pieces) == 0:
		t.raw = quote("")
	case len(pieces) == 1 && pieces[0].speaker == "user" && pieces[0].content.kind() == '"':
		t.raw = pieces[0].content.raw
	default:
		t.raw = []byte{'['}
		for _, p := range pieces {
			t.raw = append(append(t.raw, appendMember(nil, quote(p.speaker), p.content.raw)...), ',')
			t.sources = append(t.sources, pointerTo(p.content.path()[1:]))
		}
		t.raw[len(t.raw)-1] = ']'
	}
	return t
}

// readItem gives who speaks in an item, and what they say. calls has the names of the tools called so far, by id.
func readItem(item object, calls map[string]string) (speaker string, parts []node) {
	kind := "message"
	if n := item.get("type"); n.given() {
		kind = n.oneOf(kind, "function_call", "custom_tool_call", "function_call_output", "custom_tool_call_output")
	}
	switch kind {
	case "message":
		role := item.get("role").oneOf("user", "system", "developer", "assistant")
		types := map[string][]string{"user": {"input_json"}, "assistant": {"output_text", "refusal"}}[role]
		return role, readParts(item.get("content"), append(types, "input_text")...)
	case "function_call", "custom_tool_call":
		name, arguments := item.get("name").text(), item.get("arguments")
		if namespace := item.get("namespace").optionalText(); namespace != "" {
			name = namespace + "." + name
		}
		if kind == "custom_tool_call" {
			arguments = item.get("input")
		}
		calls[item.get("call_id").text()] = name
		if !arguments.is("a string", '"') {
			return "", nil
		}
		return "call of " + name, []node{arguments}
	}
	name, called := calls[item.get("call_id").text()]
	if !called {
		item.get("call_id").fail(Senseless, "no earlier call has this id")
	}
	const longestEcho = 128 // a name is written again for each part, which must not multiply the body
	if len(name) > longestEcho {
		item.get("call_id").fail(BadValue, "the name of this call is longer than %d bytes", longestEcho)
	}
	return "result of " + name, readParts(item.get("output"), "input_text")
}

// readParts gives the content of a string, or of each of an array of parts of these types.
func readParts(n node, types ...string) (contents []node) {
	if !n.is("a string or an array of parts", '"', '[') {
		return nil
	}
	if n.kind() == '"' {
		return []node{n}
	}
	items := n.items(mostPieces)
	n.count(len(items), 0, mostPieces)
	for _, item := range items {
		part := item.object()
		if part.get("type").text() == "input_image" {
			item.record(NoImages())
		}
		content := part.get("text")
		switch part.get("type").oneOf(types...) {
		case "input_json":
			content = part.get("data")
			content.is("an object or an array", '{', '[')
		case "refusal":
			content = part.get("refusal")
			fallthrough
		default:
			content.is("a string", '"')
		}
		if !n.ok() {
			return nil
		}
		contents = append(contents, content)
	}
	return contents
}

// source turns a pointer into what the model read into one into the input.
func (t transcript) source(read *string) *string {
	if read == nil {
		return nil
	}
	steps := strings.Split(*read, "/") // nothing, the piece, its speaker, and any way into its data
	index, _ := strconv.Atoi(steps[1])
	return new(strings.Join(slices.Insert(steps[3:], 0, t.sources[index]), "/"))
}
