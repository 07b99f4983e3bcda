package schema

import (
	"cmp"
	"slices"
	"strconv"

	"deg/schema/internal/jsontree"
)

// members assembles an Object or Tuple. A tuple ends before a position that cannot be filled, if minItems allows.
func (a *assembler) members(p *part, answer *Answer) {
	f := p.Field
	for i, member := range f.Fields {
		filled := a.fill(member, child(answer, i))
		p.children = append(p.children, filled)
		if f.Mode == Tuple {
			if filled.key = strconv.Itoa(i); filled.failure != nil && p.failure == nil && i >= f.MinItems && i > 0 {
				filled.clear(filled.failure.NullReason)
				break
			}
			if filled.value == nil {
				filled.value = new(*null) // keeps the later positions of a partial value in place
			}
		}
		p.failure = cmp.Or(p.failure, filled.failure)
	}
	p.gather()
}

// gather builds a container's value from its children's.
func (p *part) gather() {
	p.value = &jsontree.Node{Kind: jsontree.Array}
	if p.Field.Mode == Object || p.Field.Entries {
		p.value.Kind = jsontree.Object
	}
	for _, c := range p.children {
		if c.value != nil {
			c.value.Key = c.key
			p.value.Children = append(p.value.Children, c.value)
		}
	}
}

func (a *assembler) list(p *part, answer *Answer) {
	f := p.Field
	var firstFailed *part
	seen := map[string]bool{}
	for _, row := range answer.Children {
		filled := a.fill(f.Item, row)
		if filled.failure != nil {
			firstFailed = cmp.Or(firstFailed, filled)
			p.Dropped, p.DroppedReason = p.Dropped+1, firstFailed.failure.NullReason
			continue
		}
		identity := ""
		if f.Entries {
			filled = entryOf(filled)
			identity = "=" + filled.key
		} else if filled.key = strconv.Itoa(len(p.children)); f.UniqueItems {
			identity = filled.value.Identity()
		}
		switch {
		case identity != "" && seen[identity]:
		case len(p.children) == f.MaxItems:
			p.Capped = true
		default:
			seen[identity] = true
			p.children = append(p.children, filled)
		}
	}
	switch {
	case len(p.children) >= f.MinItems:
	case f.Entries:
		p.conflict("minProperties")
	case firstFailed != nil:
		firstFailed.key, p.failure = strconv.Itoa(len(p.children)), firstFailed.failure
		p.children = append(p.children, firstFailed)
		p.Dropped--
	default:
		p.conflict("minItems")
	}
	p.gather()
}

// entryOf turns a row of a key and a value into that value under that key.
func entryOf(row *part) *part {
	key, entry := row.children[0], row.children[1]
	entry.key, entry.KeySpan = key.value.Text, key.Span
	entry.described = true
	return entry
}

// repair leaves out optional properties until an object meets rules such as oneOf and dependentRequired. It keeps
// the answers that the model is surest of.
func (p *part) repair(f *Field) bool {
	var optional []*part
	values := map[*part]*jsontree.Node{}
	for i, c := range p.children {
		if f.Fields[i].Optional && c.value != nil {
			optional, values[c] = append(optional, c), c.value
		}
	}
	worth := func(c *part) float64 {
		if c.value.Kind == jsontree.Null {
			return -1
		}
		return c.Confidence
	}
	slices.SortStableFunc(optional, func(a, b *part) int { return cmp.Compare(worth(a), worth(b)) })
	valid := func() bool {
		p.gather()
		return broken(f.rules, p.value) == ""
	}
	if !leaveOut(optional, values, valid) {
		p.gather()
		return false
	}
	for _, c := range optional {
		if c.value == nil {
			c.clear(cmp.Or(c.NullReason, Conflict))
		}
	}
	p.gather()
	return true
}

// leaveOut tries each candidate alone, then more and more of them together, and at last puts back those it can.
func leaveOut(candidates []*part, values map[*part]*jsontree.Node, valid func() bool) bool {
	for _, c := range candidates {
		if c.value = nil; valid() {
			return true
		}
		c.value = values[c]
	}
	for last, c := range candidates {
		if c.value = nil; !valid() {
			continue
		}
		for _, earlier := range slices.Backward(candidates[:last]) {
			if earlier.value = values[earlier]; !valid() {
				earlier.value = nil
			}
		}
		return true
	}
	for _, c := range candidates {
		c.value = values[c]
	}
	return false
}
