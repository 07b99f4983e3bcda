package pattern

import (
	"encoding/binary"
	"slices"
)

// A term is a condition on the rest of the string. Terms are interned, so equal conditions have equal numbers.
// The derivative of a term by a code point is the condition on what follows that code point. A lookahead becomes
// a second condition on the same rest, which is why terms can be joined by "and" and negated.
type term int32

const (
	never  term = 0
	always term = 1
)

type termKind uint8

const (
	constant termKind = iota
	chain             // head matches, then tail holds
	anyOf
	allOf
	negation // tail does not hold
)

// link is the comparable part of a term.
type link struct {
	kind     termKind
	head     *node
	min, max int // the counts left, where head is a repeat
	tail     term
	packed   string // the members of anyOf and allOf
}

type termData struct {
	link
	members []term
}

// maxWork bounds the time and memory that one machine can take.
const maxWork = 1 << 21

type terms struct {
	data  []termData
	index map[link]term
	work  int
}

func (t *terms) exhausted() bool { return t.work > maxWork }

func (t *terms) intern(l link, members []term) term {
	t.work += 1 + len(members)
	id, known := t.index[l]
	if !known {
		const storageCost = 8
		t.work += storageCost
		id = term(len(t.data))
		t.data = append(t.data, termData{l, members})
		t.index[l] = id
	}
	return id
}

func (t *terms) then(head *node, tail term) term {
	return t.counted(head, head.min, head.max, tail)
}

func (t *terms) counted(head *node, atLeast, atMost int, tail term) term {
	if tail == never || head.op == opRepeat && atMost == 0 {
		return tail
	}
	return t.intern(link{kind: chain, head: head, min: atLeast, max: atMost, tail: tail}, nil)
}

func (t *terms) not(a term) term {
	switch {
	case a == never:
		return always
	case a == always:
		return never
	case t.data[a].kind == negation:
		return t.data[a].tail
	}
	return t.intern(link{kind: negation, tail: a}, nil)
}

func (t *terms) membersOf(kind termKind, a term) []term {
	if t.data[a].kind == kind {
		return t.data[a].members
	}
	return []term{a}
}

func (t *terms) join(kind termKind, neutral, absorbing term, operands []term) term {
	var members []term
	for _, operand := range operands {
		if operand == absorbing {
			return absorbing
		}
		if operand != neutral {
			members = append(members, t.membersOf(kind, operand)...)
		}
	}
	t.work += len(members)
	slices.Sort(members)
	switch members = slices.Compact(members); len(members) {
	case 0:
		return neutral
	case 1:
		return members[0]
	}
	return t.intern(link{kind: kind, packed: pack(members)}, members)
}

func pack(members []term) string {
	packed := make([]byte, 0, 4*len(members))
	for _, member := range members {
		packed = binary.LittleEndian.AppendUint32(packed, uint32(member))
	}
	return string(packed)
}

func (t *terms) or(operands ...term) term { return t.join(anyOf, never, always, operands) }

// and distributes over "or". That normal form keeps the number of distinct terms finite.
func (t *terms) and(a, b term) term {
	if a == never || b == always {
		return a
	}
	if b == never || a == always {
		return b
	}
	var products []term
	for _, left := range t.membersOf(anyOf, a) {
		for _, right := range t.membersOf(anyOf, b) {
			if t.exhausted() {
				return never
			}
			products = append(products, t.join(allOf, always, never, []term{left, right}))
		}
	}
	return t.or(products...)
}

const endOfString rune = -1

// deriver takes derivatives at one position. At endOfString every derivative is always or never.
type deriver struct {
	*terms
	position
	bodies []*node // of the lookbehinds
	next   rune
	done   map[term]term
}

// position is what assertions can know of the code points already read.
type position struct {
	atStart   bool
	afterWord bool
	behinds   []term // for each lookbehind, a term that holds of the empty string where it matches
}

func (d *deriver) derive(a term) term {
	if a == never || a == always {
		return a
	}
	if result, known := d.done[a]; known {
		return result
	}
	var result term
	switch data := d.data[a]; data.kind {
	case chain:
		result = d.consume(data.head, data.min, data.max, data.tail)
		if skipped := d.skip(data.head, data.min); skipped != never {
			result = d.or(result, d.and(skipped, d.derive(data.tail)))
		}
	case anyOf:
		derived := make([]term, len(data.members))
		for i, member := range data.members {
			derived[i] = d.derive(member)
		}
		result = d.or(derived...)
	case allOf:
		result = always
		for _, member := range data.members {
			result = d.and(result, d.derive(member))
		}
	default:
		result = d.not(d.derive(data.tail))
	}
	d.done[a] = result
	return result
}

// consume derives "n, then tail" for the matches in which n takes the next code point.
func (d *deriver) consume(n *node, atLeast, atMost int, tail term) term {
	if d.work++; d.next == endOfString || d.exhausted() {
		return never
	}
	switch n.op {
	case opSet:
		if n.set.has(d.next) {
			return tail
		}
	case opEither:
		ways := make([]term, len(n.parts))
		for i, part := range n.parts {
			ways[i] = d.consume(part, part.min, part.max, tail)
		}
		return d.or(ways...)
	case opSequence:
		return d.consumeSequence(n.parts, tail)
	case opRepeat:
		if atMost == 0 {
			return never
		}
		if atMost != endless {
			atMost--
		}
		body := n.parts[0]
		result := d.consume(body, body.min, body.max, d.counted(n, max(atLeast-1, 0), atMost, tail))
		if atLeast > 1 { // empty rounds can make up the count
			if skipped := d.skip(body, body.min); skipped != never {
				result = d.or(result, d.and(skipped, d.consume(body, body.min, body.max, d.counted(n, 0, atMost, tail))))
			}
		}
		return result
	default:
	}
	return never
}

func (d *deriver) consumeSequence(parts []*node, tail term) term {
	tails := make([]term, len(parts))
	for i, part := range slices.Backward(parts) {
		tails[i] = tail
		tail = d.then(part, tail)
	}
	var ways []term
	skipped := always
	for i := 0; i < len(parts) && skipped != never; i++ {
		part := parts[i]
		ways = append(ways, d.and(skipped, d.consume(part, part.min, part.max, tails[i])))
		skipped = d.and(skipped, d.skip(part, part.min))
	}
	return d.or(ways...)
}

// skip derives the condition under which n matches the empty string here.
func (d *deriver) skip(n *node, atLeast int) term {
	if d.work++; d.exhausted() {
		return never
	}
	result := never
	switch n.op {
	case opSet:
	case opEither:
		for _, part := range n.parts {
			result = d.or(result, d.skip(part, part.min))
		}
	case opSequence, opRepeat:
		result = always
		for i := 0; i < len(n.parts) && result != never && (n.op == opSequence || atLeast > 0); i++ {
			result = d.and(result, d.skip(n.parts[i], n.parts[i].min))
		}
	case opStart:
		result = truth(d.atStart)
	case opEnd:
		result = truth(d.next == endOfString)
	case opBoundary:
		result = truth(d.afterWord != wordChars.has(d.next))
	case opAhead:
		result = d.derive(d.then(n.parts[0], always))
	case opBehind:
		result = truth(d.endsHere(d.behinds[slices.Index(d.bodies, n.parts[0])]))
	}
	if n.negated {
		return d.not(result)
	}
	return result
}

// behindEnd closes a lookbehind's body. It matches nothing, so a term reaches it only at the body's exact end.
var behindEnd = &node{op: opSet}

func (d *deriver) endsHere(a term) bool {
	switch data := d.data[a]; data.kind {
	case anyOf:
		return slices.ContainsFunc(data.members, d.endsHere)
	case chain:
		return data.head == behindEnd || d.skip(data.head, data.min) == always && d.endsHere(data.tail)
	default:
		return false
	}
}

func truth(holds bool) term {
	if holds {
		return always
	}
	return never
}
