package conformance

import (
	"slices"

	"deg/kernels"
)

// Forest is a set of token paths to take through a program. Tokens are numbered in the order they were added.
type Forest struct {
	tokens []token
}

type token struct {
	id              int32
	parent          int // a token's number, or Root
	position        int32
	sinceLine       int32 // tokens since the last grid line, this one included
	shared, restart bool
	adapter         int32
	tapped          bool
	reads           []Read
}

func (t *token) onLine() bool { return t.restart || t.sinceLine == kernels.Cell }

// Root is the parent of a path's first token.
const Root = kernels.None

// Read is a kernels.Read with its own lists.
type Read struct {
	Kind        kernels.ReadKind
	Listed      []int32
	Mask        []uint32
	Temperature float32
	Seed        uint64
}

// Len counts the tokens.
func (f *Forest) Len() int { return len(f.tokens) }

// Branch continues the token numbered parent, and returns the number of the last token added.
func (f *Forest) Branch(parent int, ids ...int32) int {
	for _, id := range ids {
		t := token{id: id, parent: parent, sinceLine: 1}
		if parent != Root {
			p := &f.tokens[parent]
			t.position = p.position + 1
			if !p.onLine() {
				t.sinceLine = p.sinceLine + 1
			}
		}
		parent = len(f.tokens)
		f.tokens = append(f.tokens, t)
	}
	return parent
}

// Restart is a Branch that ends on a grid line.
func (f *Forest) Restart(parent int, ids ...int32) int {
	last := f.Branch(parent, ids...)
	f.tokens[last].restart = true
	return last
}

// Trunk adds shared tokens, under Root or the end of another Trunk.
func (f *Forest) Trunk(parent int, ids ...int32) int {
	last := f.Restart(parent, ids...)
	for i := range ids {
		f.tokens[last-i].shared = true
	}
	return last
}

// Read asks about what follows a token.
func (f *Forest) Read(token int, read Read) {
	f.tokens[token].reads = append(f.tokens[token].reads, read)
}

// Adapt gives a token that is not in a trunk an adapter.
func (f *Forest) Adapt(token int, adapter int32) { f.tokens[token].adapter = adapter }

// Tap asks for a token's features.
func (f *Forest) Tap(token int) { f.tokens[token].tapped = true }

// path returns the forest of one token and its ancestors, and their numbers in f.
func (f *Forest) path(last int) (*Forest, []int) {
	var numbers []int
	for t := last; t != Root; t = f.tokens[t].parent {
		numbers = append(numbers, t)
	}
	slices.Reverse(numbers)
	alone := &Forest{}
	for i, number := range numbers {
		t := f.tokens[number]
		t.parent = i - 1
		alone.tokens = append(alone.tokens, t)
	}
	return alone, numbers
}

// joined returns the same paths with no trunk and no restarts: only the tokens say what is computed.
func (f *Forest) joined() *Forest {
	plain := &Forest{}
	for i, t := range f.tokens {
		plain.Branch(t.parent, t.id)
		made := &plain.tokens[i]
		made.reads, made.adapter, made.tapped = t.reads, t.adapter, t.tapped
	}
	return plain
}
