package scheduler

import (
	"container/list"
	"context"
	"slices"
	"time"

	"deg/kernels"
)

// Tree is one request's tokens: contexts, and branches that grow from them round by round. One goroutine at a
// time may use it and its nodes.
type Tree struct {
	// Contexts has a node to grow from for each of Shape.Contexts.
	Contexts []*Node

	replica  *replica
	claim    claim
	nextRead []*Read
	nextKept []*Node
	nextTaps map[tapKey]*Read
	answered chan error

	// The replica's lock guards the rest.
	anchors    []*Node // the ends of the trunks
	kept       []*Node
	reads      []*Read // this round's, from the first that no pass has taken
	unanswered int
	stored     map[*Node]struct{} // branch nodes that have a slot
	cursor     *page
	flushes    int // since a read was last taken
	remaining  float64
	attained   float64
	served     float64
	// heaviestCell is the most that one of its cells has weighed, and so the least that it may add to a pass.
	heaviestCell float64
	awake        bool
	closed       bool
	usage        Usage
}

// Usage is what a tree took.
type Usage struct {
	// CachedTokens counts the trunk tokens that were on the device already.
	CachedTokens int
	// Compute is the time of the passes that the tree had rows in.
	Compute time.Duration
}

// Node is a place in a tree: one token of a branch, or the end of a context.
type Node struct {
	tokens    []int32 // one for a branch; up to a cell for a trunk
	one       [1]int32
	parent    *Node
	position  int32
	sinceLine int32 // tokens from the last grid line to the node's end
	shared    bool
	restart   bool
	guessed   bool // only Guess has led to it
	adapter   int32

	branches *branches
	trunk    *Node // set for the end of a context, which stands for that shared node within one tree
	children []*Node

	// The replica's lock guards the rest.
	holds       int32 // anchors and keeps
	wants       int32 // holds, reads that no pass has taken, and wanted children
	reads       []*Read
	slot, trace int32
	state       int32
	computed    bool
	features    []float32     // of a trunk node's tokens, if the program has taps
	idle        *list.Element // in the replica's cache
	marks
}

// branches is what the nodes under one context of one tree share.
type branches struct {
	tree   *Tree
	tokens int
}

func newNode(parent *Node, length int32) *Node {
	n := &Node{parent: parent, position: parent.end(), sinceLine: length, slot: kernels.None, trace: kernels.None, state: kernels.None}
	if !parent.onLine() {
		n.sinceLine += parent.sinceLine
	}
	return n
}

func (n *Node) end() int32   { return n.position + int32(len(n.tokens)) }
func (n *Node) onLine() bool { return n.shared || n.restart || n.sinceLine == kernels.Cell }
func (n *Node) isRoot() bool { return n.parent == nil }

// BranchTokens counts the distinct tokens that have grown from the node's context.
func (n *Node) BranchTokens() int { return n.branches.tokens }

func (n *Node) self() *Node {
	if n.trunk != nil {
		return n.trunk
	}
	return n
}

// Extend gives the node that follows n by these tokens. Branches with a common start share it, and a token is
// computed only once something at or below it is read.
func (n *Node) Extend(tokens ...int32) *Node { return n.Adapt(n.adapter, tokens...) }

// Adapt is Extend for tokens that take an adapter, as will all that follow them.
func (n *Node) Adapt(adapter int32, tokens ...int32) *Node {
	for _, token := range tokens {
		n = n.child(token, false, adapter).confirm()
	}
	return n
}

// Features gives those of each token of the context that n ends, once a branch of it has been read. The caller must
// not change them.
func (n *Node) Features() (rows [][]float32) {
	r := n.branches.tree.replica
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for cell := n.trunk; cell != r.prefix; cell = cell.parent {
		for i := len(cell.tokens) - 1; i >= 0; i-- {
			rows = append(rows, cell.features[i*r.featureWidth:][:r.featureWidth])
		}
	}
	slices.Reverse(rows)
	return rows
}

// Step is Extend for a chain that grows by a token a round. It lets a recurrent model store its state there.
func (n *Node) Step(token int32) *Node { return n.Guess(token).confirm() }

// Guess gives the node that Step would, but BranchTokens leaves it out until Step or Extend reaches it.
func (n *Node) Guess(token int32) *Node {
	return n.child(token, n.branches.tree.replica.recurrent, n.adapter)
}

// RoomToGuess gives the most guesses that each of a tree's chains should keep in a round, and how many chains
// contend for a pass of 256 rows, this one included.
func (n *Node) RoomToGuess(chains int) (guesses int, crowd float64) {
	r := n.branches.tree.replica
	r.mutex.Lock()
	defer r.mutex.Unlock()
	// With the token before them these are whole tiles of six rows. Longer chains gain nothing more.
	const most, mostRecurrent = 11, 5
	chains, guesses = chains+len(r.trees)-1, most
	if r.recurrent { // each guess takes a state, and half of those are left to contexts
		guesses = max(0, min(mostRecurrent, r.capacity.States/2/chains-2))
	}
	return guesses, 1 + float64(chains-1)*256/float64(r.capacity.Rows)
}

func (n *Node) confirm() *Node {
	if n.guessed {
		n.guessed = false
		n.branches.tokens++
	}
	return n
}

func (n *Node) child(token int32, restart bool, adapter int32) *Node {
	for _, child := range n.children {
		if child.one[0] == token && child.restart == restart && child.adapter == adapter {
			return child
		}
	}
	child := newNode(n.self(), 1)
	child.one[0], child.restart, child.adapter, child.branches = token, restart, adapter, n.branches
	child.tokens, child.guessed = child.one[:], true
	n.children = append(n.children, child)
	return child
}

// Keep says that the round after the coming one may grow from the node. Without it that still works, at the cost
// of computing the node's branch again.
func (n *Node) Keep() {
	if n.trunk == nil {
		n.branches.tree.nextKept = append(n.branches.tree.nextKept, n)
	}
}

// Read is a question about the token that follows a branch node; kernels.ReadKind says what each kind gives.
type Read struct {
	Kind        kernels.ReadKind
	Listed      []int32
	Mask        []uint32
	Temperature float32
	Seed        uint64
	// Tap asks for the token's own features as well.
	Tap bool

	// Scores, Sampled and Features are set once Run has returned.
	Scores   []float32
	Sampled  int32
	Features []float32

	node  *Node
	taken bool
	tapAt int // in the pass's Tapped
}

type tapKey struct {
	node   *Node
	kind   kernels.ReadKind
	listed *int32
	count  int
}

// Ask adds a read to the coming round and returns it. Features are large, so for a tap it returns any earlier one of
// this round with the very same Listed.
func (n *Node) Ask(read *Read) *Read {
	if n.trunk != nil {
		panic("scheduler: only branch tokens can be read")
	}
	t := n.branches.tree
	if read.Tap && len(read.Listed) > 0 {
		key := tapKey{n, read.Kind, &read.Listed[0], len(read.Listed)}
		if earlier := t.nextTaps[key]; earlier != nil {
			return earlier
		}
		if t.nextTaps == nil {
			t.nextTaps = map[tapKey]*Read{}
		}
		t.nextTaps[key] = read
	}
	read.node, t.nextRead = n, append(t.nextRead, read)
	return read
}

// Run answers all that was asked since the last round. After an error the tree can only be closed.
func (t *Tree) Run(ctx context.Context) error {
	if len(t.nextRead) == 0 || ctx.Err() != nil {
		return ctx.Err()
	}
	t.replica.submit(t, t.nextRead, t.nextKept)
	t.nextRead, t.nextKept, t.nextTaps = nil, nil, nil
	select {
	case err := <-t.answered:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Close drops the tree's waiting work and gives back its memory.
func (t *Tree) Close() Usage {
	usage := t.replica.close(t)
	t.replica.scheduler.release(t.replica, t.claim)
	return usage
}
