//go:build cuda

package cuda

// #include "backward.h"
import "C"

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"deg/kernels"
)

// backwardPlan has the work lists that a backward pass needs beside those of its forward one.
type backwardPlan struct {
	paths  []C.Path
	walk   []C.Walk
	trees  []C.Tree
	reads  []C.ReadSlopes
	listed []C.LogitSlope

	// children has each node's live children, and sizes its rows and theirs.
	children [][]int32
	sizes    []int32
}

func (b *backwardPlan) build(p *kernels.Pass, scoreSlopes []float32, forward *plan, l limits) error {
	return errors.Join(b.addTrees(p.Nodes, forward, l), b.addReads(p, scoreSlopes, &forward.reads))
}

func (b *backwardPlan) addTrees(nodes []kernels.Node, forward *plan, l limits) error {
	b.paths, b.walk, b.trees = b.paths[:0], b.walk[:0], b.trees[:0]
	b.children, b.sizes = filled(b.children, len(nodes), nil), filled(b.sizes, len(nodes), 0)
	var roots []int32
	for n := int32(len(nodes)) - 1; n >= 0; n-- {
		switch node := &nodes[n]; {
		case !node.Live():
		case node.Parent != kernels.None && nodes[node.Parent].Live():
			b.sizes[n] += node.Len
			b.sizes[node.Parent] += b.sizes[n]
			b.children[node.Parent] = append(b.children[node.Parent], n)
		case node.Parent != kernels.None && l.trunkSteps > 0 && !offersState(&nodes[node.Parent]):
			return fmt.Errorf("node %d has a live child to take backward, but offers no state", node.Parent)
		default:
			roots = append(roots, n)
		}
	}
	for n := range nodes {
		if nodes[n].Live() {
			b.addPaths(nodes, n, forward, l)
		}
	}
	for _, n := range roots {
		tree := C.Tree{first: C.int32_t(len(b.walk)), origin: kernels.None}
		if parent := nodes[n].Parent; parent != kernels.None {
			tree.origin = C.int32_t(nodes[parent].State)
		}
		b.visit(nodes, n, 0)
		tree.end = C.int32_t(len(b.walk))
		b.trees = append(b.trees, tree)
	}
	return nil
}

func (b *backwardPlan) addPaths(nodes []kernels.Node, n int, forward *plan, l limits) {
	var path C.Path
	if l.tileTokens > 0 {
		path.newest = forward.attention.ends[n].newest
	}
	if l.trunkSteps > 0 {
		lastSources(path.window[:], nodes, nodes[n].Parent, l)
	}
	for i := range nodes[n].Len {
		b.paths = append(b.paths, path)
		copy(path.window[:], path.window[1:])
		path.window[C.kWindow-1] = C.int32_t(nodes[n].Row + i)
	}
}

// visit walks a subtree, which may use the stack from a level on. The largest child comes last and takes over its
// parent's level, so each further level at least halves the rows.
func (b *backwardPlan) visit(nodes []kernels.Node, n int32, level C.int32_t) {
	first, children := len(b.walk), b.children[n]
	for row := nodes[n].Row; row < nodes[n].Row+nodes[n].Len; row++ {
		b.paths[row].step = C.int32_t(len(b.walk))
		b.walk = append(b.walk, C.Walk{row: C.int32_t(row), save: kernels.None, load: kernels.None})
	}
	end := len(b.walk)
	if len(children) > 1 {
		b.walk[end-1].save = level
	}
	slices.SortStableFunc(children, func(x, y int32) int { return int(b.sizes[x] - b.sizes[y]) })
	for i, child := range children {
		start, last := len(b.walk), flag(i == len(children)-1)
		b.visit(nodes, child, level+1-last)
		if i > 0 {
			b.walk[start].load, b.walk[start].lastChild = level, last
		}
	}
	for i := first; i < end; i++ {
		b.walk[i].end = C.int32_t(len(b.walk))
	}
}

// addReads takes the slopes of an Among's scores back through its softmax, and leaves a Likelihood's to the device.
func (b *backwardPlan) addReads(p *kernels.Pass, scoreSlopes []float32, forward *readPlan) error {
	ofRow := make([][2][]kernels.Read, len(forward.rows))
	for i, read := range p.Reads {
		if read.Kind == kernels.Sample {
			return errors.New("a pass that samples cannot be taken backward")
		}
		reads := &ofRow[forward.questions[i].readRow][read.Kind]
		*reads = append(*reads, read)
	}
	b.reads, b.listed = b.reads[:0], b.listed[:0]
	for _, reads := range ofRow {
		slopes := C.ReadSlopes{first: C.int32_t(len(b.listed))}
		for _, read := range reads[kernels.Likelihood] {
			slopes.total += C.float(b.addListed(p, read, scoreSlopes))
		}
		slopes.among = C.int32_t(len(b.listed))
		for _, read := range reads[kernels.Among] {
			b.addListed(p, read, scoreSlopes)
		}
		slopes.end = C.int32_t(len(b.listed))
		b.reads = append(b.reads, slopes)
	}
	return nil
}

func (b *backwardPlan) addListed(p *kernels.Pass, read kernels.Read, scoreSlopes []float32) (total float32) {
	for _, slope := range scoreSlopes[read.First:][:read.Count] {
		total += slope
	}
	for i := read.First; i < read.First+read.Count; i++ {
		slope := scoreSlopes[i]
		if read.Kind == kernels.Among {
			slope -= total * float32(math.Exp(float64(p.Scores[i])))
		}
		if slope != 0 {
			b.listed = append(b.listed, C.LogitSlope{token: C.int32_t(p.Listed[i]), tableRow: C.int32_t(storedRow(p.Listed[i])), slope: C.float(slope)})
		}
	}
	return total
}
