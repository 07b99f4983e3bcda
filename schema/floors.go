package schema

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"deg/schema/internal/jsontree"
)

// Floors is the option min_confidence: the least probability at which an answer stands. In JSON it is one number,
// or an object by field whose members are a number or an object by option. At both levels "default" covers the
// rest. A nil Floors sets no floor.
type Floors struct {
	// Default covers what Named does not. Where it is nil, the enclosing level's default applies, or else 0.
	Default *float64
	// Named is keyed by field at the top and by option below. A field is named by its pointer, with "*" for a
	// list's index, or by its bare name if it is a property of the root.
	Named map[string]*Floors
}

const defaultKey = "default"

func (f *Floors) read(n *jsontree.Node) error {
	const optionDepth = 3 // min_confidence, field, option
	if n.Kind == jsontree.Object && strings.Count(n.Pointer(), "/") < optionDepth {
		f.Named = map[string]*Floors{}
		for _, child := range n.Children {
			floor := &Floors{}
			if err := floor.read(child); err != nil {
				return err
			}
			if child.Key == defaultKey && child.Kind == jsontree.Number {
				f.Default = floor.Default
			} else {
				f.Named[child.Key] = floor
			}
		}
		return nil
	}
	floor, err := strconv.ParseFloat(n.JSON(), 64)
	if err != nil || floor < 0 || floor > 1 {
		return errorAt(BadOption, n.Pointer(), "min_confidence must be %s", optionValues["min_confidence"])
	}
	f.Default = &floor
	return nil
}

// UnmarshalJSON reads the option's JSON form.
func (f *Floors) UnmarshalJSON(raw []byte) error {
	document, err := parseJSON(raw, "min_confidence")
	if err != nil {
		return err
	}
	document.Key, document.Parent = "min_confidence", &jsontree.Node{}
	return f.read(document)
}

// MarshalJSON writes the option's JSON form.
func (f *Floors) MarshalJSON() ([]byte, error) {
	if f.Named == nil {
		return json.Marshal(f.Default)
	}
	members := maps.Clone(f.Named)
	if f.Default != nil {
		members[defaultKey] = &Floors{Default: f.Default}
	}
	return json.Marshal(members)
}

// For returns the floor of one outcome of a field. field is a key of Named, or the pointer of the field.
func (f *Floors) For(field, option string) float64 {
	if f == nil {
		return 0
	}
	levels := []*Floors{f}
	if byField := f.field(field); byField != nil {
		levels = []*Floors{byField.Named[option], byField, f}
	}
	for _, level := range levels {
		if level != nil && level.Default != nil {
			return *level.Default
		}
	}
	return 0
}

func (f *Floors) field(pointer string) *Floors {
	if byField := f.Named[pointer]; byField != nil || strings.LastIndexByte(pointer, '/') != 0 {
		return byField
	}
	return f.Named[pointerUnescaper.Replace(pointer[1:])]
}

// CheckOptions refuses a min_confidence that names a field or option which the plan lacks, since a misspelt name
// would silently set no floor.
func (p *Plan) CheckOptions(o Options) error {
	if o.MinConfidence == nil || len(o.MinConfidence.Named) == 0 {
		return nil
	}
	outcomes := map[*Floors]map[string]bool{}
	for _, f := range p.Fields() {
		floors := o.MinConfidence.field(f.Pointer)
		if floors != nil && outcomes[floors] == nil {
			outcomes[floors] = map[string]bool{}
		}
		for i := 0; floors != nil && i < f.outcomes(); i++ {
			outcomes[floors][f.outcomeKey(i)] = true
		}
	}
	for _, field := range slices.Sorted(maps.Keys(o.MinConfidence.Named)) {
		floors, pointer := o.MinConfidence.Named[field], jsontree.Join("/min_confidence", field)
		if outcomes[floors] == nil {
			return errorAt(BadOption, pointer, `min_confidence names no field of the schema; use a pointer such as "/items/*/price"`)
		}
		for _, option := range slices.Sorted(maps.Keys(floors.Named)) {
			if !outcomes[floors][option] {
				return errorAt(BadOption, jsontree.Join(pointer, option), "min_confidence names no option of this field")
			}
		}
	}
	return nil
}

// ClearFloors applies min_confidence to a decision. It returns the most probable option whose probability reaches
// its own floor, so a pick under its floor falls to the next that clears. It abstains, with ok false, if none
// clears or the best that do are tied.
func ClearFloors(probabilities, floors []float64) (index int, ok bool) {
	index = -1
	for i, p := range probabilities {
		switch {
		case p < floors[i] || p == 0:
		case index < 0 || p > probabilities[index]:
			index, ok = i, true
		case p == probabilities[index]:
			ok = false
		}
	}
	return index, ok
}
