package pattern

import (
	"slices"
	"sync"
)

// State is a position in one Machine.
type State int32

const (
	dead     State = 0
	notBuilt State = -1
)

// Machine is a pattern's deterministic automaton over code points. A state's meaning never changes, and a
// Machine is safe for concurrent use. Once it has used up its allowance of work, steps it has not yet built fail.
type Machine struct {
	pattern *Pattern
	start   State

	mutex  sync.Mutex
	terms  terms
	states []stateData
	index  map[stateKey]State
	// searched counts the steps of searches. They take time but no lasting memory, so the allowance leaves them out.
	searched int
}

type stateKey struct {
	rest               term
	atStart, afterWord bool
	behinds            string
}

type stateData struct {
	rest term
	position
	accepts bool
	next    []State // by class
}

var anyPrefix = &node{op: opRepeat, max: endless, parts: []*node{{op: opSet, set: everything}}}

func newMachine(p *Pattern) *Machine {
	m := &Machine{
		pattern: p,
		terms:   terms{data: make([]termData, 2), index: map[link]term{}},
		states:  []stateData{dead: {next: make([]State, len(p.letters.samples))}},
		index:   map[stateKey]State{},
	}
	all := always
	for _, expression := range p.expressions {
		one := m.terms.then(expression, always)
		if !expression.anchored(opStart) {
			one = m.terms.then(anyPrefix, one)
		}
		all = m.terms.and(all, one)
	}
	at := position{atStart: true}
	for _, body := range p.behinds {
		at.behinds = append(at.behinds, m.terms.then(anyPrefix, m.terms.then(body, m.terms.then(behindEnd, always))))
	}
	m.start = m.state(all, at)
	return m
}

// Start returns the state before any code point.
func (m *Machine) Start() State { return m.start }

// Step reads one code point. Where alive is false, no continuation can match. The converse holds for nearly all
// patterns, and Completion settles it exactly.
func (m *Machine) Step(from State, r rune) (to State, alive bool) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	to = m.step(from, m.pattern.letters.class(r))
	return to, to != dead
}

// Accepts reports whether the code points read so far match.
func (m *Machine) Accepts(s State) bool {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return m.states[s].accepts
}

// Prefixes calls visit with the length in bytes of each non-empty prefix of s that matches, shortest first, until
// visit returns false. It must not call the machine. Prefixes returns how many bytes it read.
func (m *Machine) Prefixes(s string, visit func(length int) bool) (read int, err error) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	state := m.start
	for at, r := range s {
		if at > 0 && m.states[state].accepts && !visit(at) {
			return at, nil
		}
		if state = m.step(state, m.pattern.letters.class(r)); state == dead {
			return at, m.err()
		}
	}
	if s != "" && m.states[state].accepts {
		visit(len(s))
	}
	return len(s), nil
}

// Completion returns the shortest string of atLeast to atMost code points that leads from a state to a match.
func (m *Machine) Completion(from State, atLeast, atMost int) (string, bool) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	path, found := m.search(from, max(atLeast, 0), atMost)
	if !found {
		return "", false
	}
	completion := make([]rune, len(path)-1)
	for i, visit := range path[1:] {
		completion[i] = m.pattern.letters.samples[visit.class]
	}
	return string(completion), true
}

type visit struct {
	state          State
	class          int32
	parent, length int
}

// maxSearch bounds the steps of one search.
const maxSearch = 1 << 20

// search goes breadth first. Below atLeast, a state counts as new at each length.
func (m *Machine) search(from State, atLeast, atMost int) (path []visit, found bool) {
	if atLeast > atMost {
		return nil, false
	}
	queue := []visit{{state: from, parent: -1}}
	seen := map[[2]int]bool{{int(from), 0}: true}
	for i := 0; i < len(queue) && i*len(m.pattern.letters.samples) < maxSearch; i++ {
		here := queue[i]
		if here.length >= atLeast && m.states[here.state].accepts {
			for ; i >= 0; i = queue[i].parent {
				path = append(path, queue[i])
			}
			slices.Reverse(path)
			return path, true
		}
		if here.length == atMost {
			continue
		}
		m.searched += len(m.pattern.letters.samples)
		for class := range int32(len(m.pattern.letters.samples)) {
			to := m.step(here.state, class)
			if key := [2]int{int(to), min(here.length+1, atLeast)}; to != dead && !seen[key] {
				seen[key] = true
				queue = append(queue, visit{to, class, i, here.length + 1})
			}
		}
	}
	return nil, false
}

func (m *Machine) step(from State, class int32) State {
	if to := m.states[from].next[class]; to != notBuilt {
		return to
	}
	d := deriver{&m.terms, m.states[from].position, m.pattern.behinds, m.pattern.letters.samples[class], map[term]term{}}
	after := position{afterWord: m.pattern.hasBoundary && wordChars.has(d.next)}
	for _, behind := range d.behinds {
		after.behinds = append(after.behinds, d.derive(behind))
	}
	to := m.state(d.derive(m.states[from].rest), after)
	if !m.terms.exhausted() {
		m.states[from].next[class] = to
	}
	return to
}

func (m *Machine) state(rest term, at position) State {
	if rest == never || m.terms.exhausted() {
		return dead
	}
	key := stateKey{rest, at.atStart, at.afterWord, pack(at.behinds)}
	if s, known := m.index[key]; known {
		return s
	}
	d := deriver{&m.terms, at, m.pattern.behinds, endOfString, map[term]term{}}
	accepts := d.derive(rest) == always
	classes := len(m.pattern.letters.samples)
	if m.terms.work += classes; m.terms.exhausted() {
		return dead
	}
	m.index[key] = State(len(m.states))
	m.states = append(m.states, stateData{rest, at, accepts, slices.Repeat([]State{notBuilt}, classes)})
	return m.index[key]
}

func (m *Machine) work() (built, searched int) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return m.terms.work, m.searched
}

// Err returns ErrTooComplex once the machine has used up its allowance, and so may have failed a good step.
func (m *Machine) Err() error {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return m.err()
}

func (m *Machine) err() error {
	if m.terms.exhausted() {
		return ErrTooComplex
	}
	return nil
}
