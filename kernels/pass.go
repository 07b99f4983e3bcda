package kernels

import "math"

// Cell is the side of the grid that paths are cut on, and the size of a page of slots.
const Cell = 64

// None marks an unused index.
const None = -1

// Pass is one trip through the weights: a forest of tokens, and what to read from it.
type Pass struct {
	// Tokens has one id per row.
	Tokens []int32
	// Nodes lists the nodes to compute together with all their ancestors. Parents come before their children.
	Nodes []Node
	// Reads is in no particular order, and several may name one row.
	Reads []Read
	// Listed holds the token ids that Reads score, and Masks the bit sets that they sample under.
	Listed []int32
	Masks  []uint32
	// Tapped lists distinct rows, in any order, whose features are wanted.
	Tapped []int32

	// Scores follows Listed, Sampled follows Reads, and Features has the program's FeatureWidth values for each of
	// Tapped. The caller sizes them and the device fills them.
	Scores   []float32
	Sampled  []int32
	Features []float32
}

// Node is a run of up to Cell tokens that continues its parent. A live node is computed in this pass; a resident
// one was computed earlier, and so were all its ancestors.
//
// Grid lines lie at the root, at the end of each Shared or Restart node, and every Cell tokens after one of
// those. No node crosses a grid line, except that a resident Restart node with no traces may span earlier restarts.
// The grid depends on the path alone, so a device may shape its arithmetic by it, but not by where nodes end
// between lines. Tokens that are computed again may be in a pass twice, resident and live, with the same slots.
type Node struct {
	// Parent is an index into Nodes, or None.
	Parent int32
	// Position counts the tokens before the node on its path.
	Position, Len int32
	// Row is a live node's first row, and None for a resident one. Rows follow the order of Nodes.
	Row int32
	// Slot is the first of Len consecutive key-value slots, all in one page of Cell slots.
	Slot int32
	// State, unless None, holds the recurrent state and convolution window after the node, which then ends on a
	// grid line. A live node stores it and a resident one offers it. No pass both stores and offers one state.
	State int32
	// Trace, unless None, is the first of Len consecutive traces: a token's inputs to each DeltaNet. A live node
	// stores them. In a recurrent program, each resident node between a live one and the nearest offered state
	// (or the root) has them, so that it can be replayed.
	Trace int32
	// Adapter is the adapter that a live node's rows take, counted from 1. It is 0 for none, as in all Shared nodes.
	Adapter int32
	// Shared marks the trunk, which many branches read: it starts at the root, each of its nodes starts a page
	// and fills a cell of the grid, and no other node is an ancestor of one.
	Shared bool
	// Restart draws a grid line after the node, so that a state can be stored there. Attention ignores it, since
	// each generated token has it set.
	Restart bool
}

// Live reports whether the node is computed in this pass.
func (n *Node) Live() bool { return n.Row != None }

// ReadKind says what a Read makes of a row's logits.
type ReadKind int32

const (
	// Among gives the log-softmax over the listed tokens alone: a choice head over labels, or a pointer over the
	// context's tokens.
	Among ReadKind = iota
	// Likelihood gives each listed token's log-probability over the whole vocabulary.
	Likelihood
	// Sample gives the allowed token with the largest logit + Temperature · Gumbel(Seed, token), the lowest id on
	// a tie.
	Sample
)

// Read asks for a few numbers about the token that would follow a row.
type Read struct {
	Row  int32
	Kind ReadKind
	// First and Count are the read's part of Listed and Scores.
	First, Count int32
	// Mask is where a Sample's bit set starts in Masks: token t is allowed if bit t%32 of word t/32 is set.
	// At least one is.
	Mask        int32
	Temperature float32
	Seed        uint64
}

// MaskWords is the length of one bit set over a vocabulary.
func MaskWords(vocabulary int) int { return (vocabulary + 31) / 32 }

// Gumbel is a token's sampling noise. Being a hash, it needs no state and no order of evaluation.
func Gumbel(seed uint64, token int32) float32 {
	x := seed + (uint64(token)+1)*0x9e3779b97f4a7c15 // SplitMix64
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	x ^= x >> 31
	uniform := (float64(x>>41) + 0.5) / (1 << 23)
	return float32(-math.Log(-math.Log(uniform)))
}
