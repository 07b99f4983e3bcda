package pattern

import (
	"errors"
	"fmt"
	"slices"
	"sync"
)

// ErrTooComplex reports that a pattern used up its allowance of work.
var ErrTooComplex = errors.New("the pattern takes too much work to match; use smaller counts or fewer lookaheads")

// Pattern is one or more expressions that must all match. As in JSON Schema, each may match anywhere in the
// string unless it is anchored. A Pattern is safe for concurrent use.
type Pattern struct {
	sources     []string
	expressions []*node
	behinds     []*node // the bodies of lookbehinds
	sets        []set
	hasBoundary bool

	mutex   sync.Mutex
	letters *alphabet
	shared  *Machine
	retired int // the work of parsing, of the alphabet and of earlier machines
}

// Compile parses an expression. The automaton is built later, as far as it is used.
func Compile(source string) (*Pattern, error) {
	if len(source) > maxSource {
		return nil, fmt.Errorf("it has %d bytes and the limit is %d", len(source), maxSource)
	}
	p := parser{pattern: &Pattern{sources: []string{source}}, source: source, rest: source}
	p.pattern.expressions = []*node{p.either()}
	if p.rest != "" {
		p.fail("a ) has no (")
	}
	if p.err != nil {
		return nil, p.err
	}
	p.pattern.retired = len(source) + p.ranges
	return p.pattern, nil
}

// All returns a pattern that matches where each of the patterns does, or nil if there are none.
func All(patterns []*Pattern) *Pattern {
	switch len(patterns) {
	case 0:
		return nil
	case 1:
		return patterns[0]
	}
	all, seen := &Pattern{}, map[*Pattern]bool{}
	for _, p := range patterns {
		if !seen[p] {
			seen[p] = true
			all.sources = append(all.sources, p.sources...)
			all.expressions = append(all.expressions, p.expressions...)
			all.behinds = append(all.behinds, p.behinds...)
			all.sets = append(all.sets, p.sets...)
			all.hasBoundary = all.hasBoundary || p.hasBoundary
		}
	}
	return all
}

// Machine returns the pattern's automaton. Calls share one until it has grown large and then start another, so
// keep a Machine for as long as its states.
func (p *Pattern) Machine() *Machine {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.letters == nil {
		p.letters = newAlphabet(p.sets)
		p.retired += len(p.sets) * len(p.letters.starts) / 8
		p.shared = newMachine(p)
	} else if built, searched := p.shared.work(); built > maxWork/8 {
		p.retired += built + searched
		p.shared = newMachine(p)
	}
	return p.shared
}

// Work returns the elementary steps spent on the pattern so far, for callers that bound a sum over many patterns.
func (p *Pattern) Work() int {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.shared == nil {
		return p.retired
	}
	built, searched := p.shared.work()
	return p.retired + built + searched
}

// Sources returns the expressions as written.
func (p *Pattern) Sources() []string { return p.sources }

// Match reports whether s matches, or returns ErrTooComplex.
func (p *Pattern) Match(s string) (bool, error) {
	m := p.Machine()
	m.mutex.Lock()
	defer m.mutex.Unlock()
	state := m.Start()
	for _, r := range s {
		if state = m.step(state, p.letters.class(r)); state == dead {
			return false, m.err()
		}
	}
	return m.states[state].accepts, nil
}

// Narrow reports whether few spans of a text can match: some expression is anchored at both ends and cannot run
// on through a sentence.
func (p *Pattern) Narrow() bool {
	return slices.ContainsFunc(p.expressions, func(n *node) bool {
		return n.anchored(opStart) && n.anchored(opEnd) && !n.matchesProse(1)
	})
}

// anchored reports whether every match of n passes the given anchor.
func (n *node) anchored(anchor operator) bool {
	switch n.op {
	case opSequence:
		return slices.ContainsFunc(n.parts, func(part *node) bool { return part.anchored(anchor) })
	case opEither:
		return !slices.ContainsFunc(n.parts, func(part *node) bool { return !part.anchored(anchor) })
	default:
		return n.op == anchor
	}
}

// proseLength is the length from which a run of letters and spaces counts as free text.
const proseLength = 16

func (n *node) matchesProse(times int) bool {
	switch n.op {
	case opSet:
		return times >= proseLength && n.set.has(' ') && (n.set.has('e') || n.set.has('E'))
	case opAhead, opBehind:
		return false
	case opRepeat:
		times = min(times*min(n.max, proseLength), proseLength)
	default:
	}
	return slices.ContainsFunc(n.parts, func(part *node) bool { return part.matchesProse(times) })
}
