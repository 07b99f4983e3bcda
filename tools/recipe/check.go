package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"deg/engine/records"
	"deg/schema"
)

// check compiles a record's schema, and makes sure that the engine could give its gold.
func check(r records.Record) (*schema.Plan, error) {
	plan, err := schema.Compile(r.Schema)
	if err != nil {
		return nil, err
	}
	var gold any
	if err := json.Unmarshal(r.Expect, &gold); err != nil {
		return nil, err
	}
	return plan, reachable(plan.Root, gold, schema.NewText(r.Context))
}

func reachable(f *schema.Field, gold any, text *schema.Text) error {
	values, _ := gold.(map[string]any)
	items, _ := gold.([]any)
	matches := func(spelling string) bool {
		var value any
		return json.Unmarshal([]byte(spelling), &value) == nil && value == gold
	}
	found := false
	switch {
	case gold == nil:
		found = f.Nullable
	case f.Mode == schema.Object:
		for _, m := range f.Fields {
			if err := reachable(m, values[m.Key], text); err != nil {
				return err
			}
		}
		return nil
	case f.Mode == schema.List || f.Mode == schema.Labels:
		item := f.Item
		if f.Mode == schema.Labels {
			item = &schema.Field{Pointer: f.Pointer, Mode: schema.Choice, Options: f.Options}
		}
		for _, value := range items {
			if err := reachable(item, value, text); err != nil {
				return err
			}
		}
		return nil
	case values != nil:
		anyOf, _ := values["any_of"].([]any)
		found = slices.ContainsFunc(anyOf, func(one any) bool { return reachable(f, one, text) == nil })
	case f.Options != nil:
		found = slices.ContainsFunc(f.Options, func(o schema.Option) bool { return matches(o.Value) })
	case f.Typed():
		spans, err := f.Candidates(text, schema.Options{})
		if err != nil {
			return err
		}
		found = slices.ContainsFunc(spans, func(s schema.Span) bool { return matches(s.Value) })
	case f.Mode == schema.Extract:
		copied, _ := gold.(string)
		found = copied != "" && strings.Contains(text.String(), copied)
	}
	if !found {
		return fmt.Errorf("%s cannot be %v", f.Pointer, gold)
	}
	return nil
}
