package target

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"deg/schema"
	"deg/schema/value"
)

// NuExtract asks NuExtract 2.0 behind an OpenAI-compatible server such as vLLM. The schema becomes its template, and
// its output is given the schema's types again, so that it loses nothing by their spelling.
func NuExtract(s Server, model string, maxTokens int) System {
	return func(ctx context.Context, text string, source json.RawMessage) (Reply, error) {
		plan, err := schema.Compile(source)
		if err != nil {
			return Reply{}, fmt.Errorf("%w: %w", ErrUnsupported, err)
		}
		shape, err := template(plan.Root)
		if err != nil {
			return Reply{}, err
		}
		var indented strings.Builder
		encoder := json.NewEncoder(&indented)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", "    ") // as it was trained
		if err := encoder.Encode(shape); err != nil {
			return Reply{}, err
		}
		reply, err := complete(ctx, s, withModel(object{
			"temperature": 0, "max_tokens": maxTokens, "chat_template_kwargs": object{"template": strings.TrimSpace(indented.String())},
			"messages": []object{{"role": "user", "content": []object{{"type": "text", "text": text}}}},
		}, model))
		var output any
		decoder := json.NewDecoder(bytes.NewReader(reply.Value))
		if decoder.UseNumber(); err == nil && decoder.Decode(&output) == nil {
			reply.Value, err = json.Marshal(typed(plan.Root, output))
		}
		return reply, err
	}
}

// templateKey is a field's question where it has one of its own, since a template has no place for descriptions.
func templateKey(parent, f *schema.Field) string {
	clashes := func(other *schema.Field) bool {
		return other != f && (other.Description == f.Description || other.Key == f.Description)
	}
	if strings.Contains(f.Description, "?") && !slices.ContainsFunc(parent.Fields, clashes) {
		return f.Description
	}
	return f.Key
}

func template(f *schema.Field) (any, error) {
	var options []string
	for _, o := range f.Options {
		options = append(options, o.Key)
	}
	switch {
	case f.Mode == schema.Choice, f.Mode == schema.YesNo, f.Mode == schema.Score:
		return options, nil
	case f.Mode == schema.Labels:
		return [][]string{options}, nil
	case f.Mode == schema.Generate:
		return "string", nil
	case f.Mode == schema.List && !f.Entries:
		item, err := template(f.Item)
		return []any{item}, err
	case f.Mode == schema.Object:
		members := Members{}
		for _, child := range f.Fields {
			shape, err := template(child)
			if err != nil {
				return nil, err
			}
			members = append(members, Member{templateKey(f, child), shape})
		}
		return members, nil
	case f.Mode != schema.Extract:
		return nil, fmt.Errorf("%w: a template has no form for %q", ErrUnsupported, f.Pointer)
	case f.Integer:
		return "integer", nil
	case f.Kind == value.Number:
		return "number", nil
	case f.Kind == value.Date, f.Kind == value.DateTime:
		return "date-time", nil
	}
	return "verbatim-string", nil
}

// typed leaves what it cannot convert as it is, for the validator to refuse.
func typed(f *schema.Field, output any) any {
	list, isList := output.([]any)
	members, isObject := output.(map[string]any)
	text, isText := output.(string)
	switch {
	case f.Mode == schema.Object && isObject:
		return membersOf(f, func(i int) any { return typed(f.Fields[i], members[templateKey(f, f.Fields[i])]) })
	case (f.Mode == schema.List || f.Mode == schema.Labels) && (isList || output == nil && !f.MayBeAbsent()):
		items := []any{}
		for _, item := range list {
			if f.Mode == schema.List {
				items = append(items, typed(f.Item, item))
			} else {
				items = append(items, option(f, item))
			}
		}
		return items
	case f.Options != nil && output != nil:
		return option(f, output)
	case f.Kind == value.Date && isText:
		date, _, _ := strings.Cut(text, "T")
		return date
	case f.Kind == value.Number && isText && json.Valid([]byte(text)):
		return json.RawMessage(text)
	}
	return output
}

func option(f *schema.Field, output any) any {
	if i := slices.IndexFunc(f.Options, func(o schema.Option) bool { return o.Key == fmt.Sprint(output) }); i >= 0 {
		return json.RawMessage(f.Options[i].Value)
	}
	return output
}
