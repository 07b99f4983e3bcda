package dialect

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"deg/schema"
)

// node is a place in a body, and the JSON there if there is any. Reading it as what it is not records a fault and
// gives a zero, so that a dialect reads straight through and the first fault is the one reported.
type node struct {
	raw    jsontext.Value
	key    any // a name or an index
	parent *node
	*reading
}

type reading struct {
	first        *Fault
	questionType string
}

func (r *reading) ok() bool      { return r.first == nil }
func (r *reading) fault() *Fault { return r.first }

func (n node) path() []any {
	if n.parent == nil {
		return nil
	}
	return append(n.parent.path(), n.key)
}

func (n node) record(f *Fault) {
	if n.ok() {
		f.Path, f.questionType = append(n.path(), f.Path...), n.questionType
		n.first = f
	}
}

func (n node) fail(kind Kind, format string, args ...any) { n.record(Refusal(kind, format, args...)) }

// check records the schema package's complaint about the node.
func (n node) check(err error) {
	if cause, ok := errors.AsType[*schema.Error](err); ok {
		f := faultOf(cause)
		f.Path = steps(cause.Pointer)
		n.record(f)
	}
}

// parse gives a body's root. Its syntax is checked as its members are read.
func parse(body []byte) node {
	root := node{reading: &reading{}}
	if len(body) > 0 && body[0] >= 0xef { // a byte order mark, as files posted from Windows have
		body, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), body)
	}
	if root.raw = body; root.kind() != '{' {
		if _, err := jsontext.NewDecoder(bytes.NewBuffer(body)).ReadValue(); err != nil {
			root.malformed(err)
		}
		root.is("a JSON object as the body", '{')
	}
	return root
}

func (n node) malformed(err error) {
	cause := strings.TrimPrefix(err.Error(), "jsontext: ")
	if errors.Is(err, io.EOF) {
		cause = "it is empty"
	} else if bytes.IndexByte(n.raw[:min(len(n.raw), 2)], 0) >= 0 {
		cause = "it looks like UTF-16; send UTF-8"
	}
	n.fail(BadJSON, "the body is not valid JSON: %s", cause)
}

func (n node) kind() jsontext.Kind { return n.raw.Kind() }

// given reports whether the node is there and not null.
func (n node) given() bool { return n.raw != nil && n.kind() != 'n' }

// is checks that the node is there and of one of the kinds.
func (n node) is(wanted string, kinds ...jsontext.Kind) bool {
	switch {
	case !n.ok():
	case n.raw == nil:
		n.fail(Missing, "this field is required")
	case !slices.Contains(kinds, n.kind()):
		n.record(&Fault{Kind: WrongType, Message: "expected " + wanted, wanted: kinds[0]})
	}
	return n.ok()
}

// children reads an object's or array's children, and stops after the one that is too many. Repeated names,
// invalid UTF-8 and lone surrogates are faults.
func (n node) children(most int) (children []node) {
	children = make([]node, 0, 4)
	decoder := jsontext.NewDecoder(bytes.NewBuffer(n.raw))
	_, err := decoder.ReadToken()
	for err == nil && decoder.PeekKind() != '}' && decoder.PeekKind() != ']' {
		if len(children) > most {
			return children
		}
		child := node{key: len(children), parent: &n, reading: n.reading}
		if n.kind() == '{' {
			var name jsontext.Token
			if name, err = decoder.ReadToken(); err != nil {
				break
			}
			child.key = name.String()
		}
		var value jsontext.Value
		value, err = decoder.ReadValue()
		end := int(decoder.InputOffset())
		child.raw = n.raw[end-len(value) : end : end]
		children = append(children, child)
	}
	if err == nil {
		_, err = decoder.ReadToken()
	}
	if end := decoder.InputOffset(); err == nil && len(bytes.TrimLeft(n.raw[end:], " \t\r\n")) > 0 {
		err = errors.New("text follows the object after offset " + strconv.FormatInt(end, 10))
	}
	if err != nil {
		n.malformed(err)
		return nil
	}
	return children
}

func (n node) items(most int) []node {
	if !n.is("an array", '[') {
		return nil
	}
	return n.children(most)
}

func (n node) members(most int) []node {
	if !n.is("an object", '{') {
		return nil
	}
	return n.children(most)
}

// count checks how many children a node has.
func (n node) count(count, least, most int) {
	switch {
	case count == 0 && least > 0:
		n.fail(Empty, "this is empty, and needs at least %d", least)
	case count < least:
		n.fail(TooFew, "this has %d, and needs at least %d", count, least)
	case count > most:
		n.fail(TooMany, "this has more than the limit of %d", most)
	}
}

func (n node) name() string { return n.key.(string) }

// object is a JSON object with a few known fields.
type object struct {
	node
	fields []node
}

func (n node) object() object {
	const mostFields = 256
	fields := n.members(mostFields)
	n.count(len(fields), 0, mostFields)
	return object{n, fields}
}

func (o *object) get(name string) node {
	for _, field := range o.fields {
		if field.name() == name {
			return field
		}
	}
	return node{key: name, parent: new(o.node), reading: o.reading}
}

// only refuses fields other than those named.
func (o *object) only(names ...string) {
	for _, field := range o.fields {
		if !slices.Contains(names, field.name()) {
			field.fail(UnknownField, "unknown field; the fields here are %s", strings.Join(names, ", "))
		}
	}
}

func (n node) text() string {
	if !n.is("a string", '"') {
		return ""
	}
	if bytes.IndexByte(n.raw, '\\') < 0 {
		return string(n.raw[1 : len(n.raw)-1])
	}
	text, _ := jsontext.AppendUnquote(make([]byte, 0, len(n.raw)), n.raw) // it has been validated
	return string(text)
}

func (n node) optionalText() string {
	if !n.given() {
		return ""
	}
	return n.text()
}

// oneOf reads a string from a fixed set.
func (n node) oneOf(values ...string) string {
	text := n.text()
	if !slices.Contains(values, text) {
		n.fail(BadValue, "%s is not one of %s", brief(text), strings.Join(values, ", "))
	}
	return text
}

// optionalCount reads a whole number, or gives nil.
func (n node) optionalCount(least int) *int {
	if !n.given() || !n.is("a whole number", '0') {
		return nil
	}
	number, _ := strconv.ParseFloat(string(n.raw), 64)
	if number < float64(least) || number > schema.Unbounded || number != float64(int(number)) {
		n.fail(BadValue, "expected a whole number from %d to %d", least, schema.Unbounded)
	}
	return new(int(number))
}

// content reads a string, or an object or array as the text of its JSON.
func (n node) content() string {
	if !n.is("a string, an object or an array", '"', '{', '[') || n.kind() == '"' {
		return n.text()
	}
	// Escapes are undone, so that the model reads the same whichever library wrote the JSON.
	text, _ := jsontext.AppendFormat(nil, n.raw, jsontext.SpaceAfterColon(true), jsontext.SpaceAfterComma(true))
	return string(text)
}

func (n node) optionalContent() string {
	if !n.given() {
		return ""
	}
	return n.content()
}

func quote(s string) []byte {
	quoted, _ := jsontext.AppendQuote(make([]byte, 0, len(s)+2), s) // every string here is valid UTF-8
	return quoted
}

// appendMember adds a member to a JSON object that starts as nil, and leaves it closed.
func appendMember(object, quotedName, value []byte) []byte {
	if object == nil {
		object = append(make([]byte, 0, 8*min(64, len(quotedName)+len(value))), '{') // room for a few more like it
	} else {
		object[len(object)-1] = ','
	}
	return append(append(append(append(object, quotedName...), ':'), value...), '}')
}
