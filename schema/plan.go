package schema

import (
	"deg/schema/internal/jsontree"
	"deg/schema/pattern"
	"deg/schema/value"
)

// Mode says how a field gets its value. It follows from the field's type alone.
type Mode string

// The modes of fields that hold one value.
const (
	Choice   Mode = "decide.choice" // enum or const
	YesNo    Mode = "decide.noul"   // boolean; Options is false, true
	Score    Mode = "decide.score"  // integer of up to 11 levels; Options is the levels, lowest first
	Extract  Mode = "extract"       // copied from the text
	Generate Mode = "generate"      // written token by token
)

// The modes of fields that hold other fields.
const (
	Object Mode = "object"        // Fields, by name
	Tuple  Mode = "tuple"         // Fields, by position
	Union  Mode = "union"         // one of Fields, picked by deciding among Options
	List   Mode = "list"          // rows of Item
	Labels Mode = "decide.labels" // an array of enums: any subset of Options
)

// Plan is a compiled schema. It is immutable, so requests may share it.
type Plan struct {
	Root *Field
	// Hash is equal for schemas that compile to the same plan.
	Hash string
}

// Field is one place in the value.
type Field struct {
	// Pointer is the field's JSON pointer into the value, with "*" for a list's index.
	Pointer string
	// Key is the field's name in its Object.
	Key  string
	Mode Mode
	// Name is the field's title, or its name and path put into words: "order id". A root with no title has none.
	Name string
	// Description is the schema's own wording, and may be empty.
	Description string
	// Nullable allows null and Optional allows leaving the key out. Either lets the field be found absent.
	Nullable, Optional bool

	Options []Option // Choice, YesNo, Score, Labels and Union, in the schema's order
	Fields  []*Field // Object, Tuple and Union
	Item    *Field   // List

	// MinItems and MaxItems bound a List or Labels; MaxItems is Unbounded where the schema sets none.
	MinItems, MaxItems int
	UniqueItems        bool

	// MinLength and MaxLength bound a string in code points; MaxLength is Unbounded where the schema sets none.
	MinLength, MaxLength int
	// MaxTokens is a generated string's x-max-tokens, or Unbounded.
	MaxTokens int

	// Kind is what an Extract field parses its span as. It is empty for a string that is copied as it stands.
	Kind value.Kind
	// Integer narrows value.Number to whole numbers.
	Integer bool
	// Entries marks a List that stands for an object with free keys. Each row is an Object of a key and a value.
	// The key's Pointer ends in "*#", after relative JSON pointers.
	Entries bool

	rules   []*rule // what the field's value must satisfy
	pattern *pattern.Pattern
}

// Unbounded stands for a missing upper bound.
const Unbounded = 1<<31 - 1

// Option is one outcome of a decision.
type Option struct {
	// Value is the outcome as JSON.
	Value string
	// Label is the outcome as text: a string's content, or any other value's JSON.
	Label       string
	Description string
	// Key names the outcome in a reply's probabilities. It is the Label, unless the field's labels collide with
	// each other or with "null", and then the Value.
	Key string

	node *jsontree.Node
}

// MayBeAbsent reports whether the field may go without a value.
func (f *Field) MayBeAbsent() bool { return f.Nullable || f.Optional }

// Fields lists the fields that hold a value, in the schema's order. A Union comes before its variants' fields.
func (p *Plan) Fields() []*Field {
	var fields []*Field
	p.Root.walk(func(f *Field) {
		if f.Mode != Object && f.Mode != Tuple && f.Mode != List {
			fields = append(fields, f)
		}
	})
	return fields
}

func (f *Field) walk(visit func(*Field)) {
	visit(f)
	for _, child := range f.Fields {
		child.walk(visit)
	}
	if f.Item != nil {
		f.Item.walk(visit)
	}
}

// Constraint returns the automaton of the field's pattern, or nil if it has none. States belong to the automaton
// that gave them, so call Constraint once for each string and keep the result.
func (f *Field) Constraint() *pattern.Machine {
	if f.pattern == nil {
		return nil
	}
	return f.pattern.Machine()
}
