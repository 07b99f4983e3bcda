//go:build cuda

package cuda

// #include "abi.h"
import "C"

import (
	"fmt"
	"math"
	"slices"
	"unsafe"

	"deg/kernels"
)

// limits is what planning a pass needs to know of the program and its capacity.
type limits struct {
	kernels.Capacity
	tokens, vocabulary, featureWidth int
	// tileTokens is how many tokens fit a query tile, or 0 without attention.
	tileTokens int
	// trunkSteps is how many chunks DeltaNet can run ahead on, or 0 without DeltaNet. The rest are replayed.
	trunkSteps int
}

func limitsOf(p *kernels.Program, c kernels.Capacity) limits {
	l := limits{Capacity: c, tokens: math.MaxInt, featureWidth: p.FeatureWidth()}
	group := 0
	for _, op := range p.Ops {
		switch op := op.(type) {
		case *kernels.Embed:
			rows, _ := op.Table.Shape()
			l.tokens = min(l.tokens, rows)
		case *kernels.Attention:
			group = max(group, op.Heads/op.KVHeads)
			l.tileTokens = C.kQueryTile / group
		case *kernels.DeltaNet:
			l.trunkSteps = 2*c.Rows/kernels.Cell + 8
		case *kernels.Readout:
			l.vocabulary = op.Vocabulary
		}
	}
	return l
}

const listAlignment = 16

// uploadBytes bounds the work lists of any pass within the capacity.
func (l limits) uploadBytes() int {
	const (
		lists   = C.sizeof_PassIndex / C.sizeof_List
		perRow  = 4*wideBytes + C.sizeof_AdaptedRows + C.sizeof_QueryTile + 2*C.sizeof_Segment + C.sizeof_Keep
		perNode = (kernels.Cell/C.kKeyBlock+1)*C.sizeof_KeyBlock + C.sizeof_Chunk + C.sizeof_Chain + C.kWindow*C.sizeof_Keep
		perRead = wideBytes + C.sizeof_Question + C.sizeof_VocabularyJob
	)
	return C.sizeof_PassIndex + lists*listAlignment + l.Rows*perRow + l.Nodes*perNode + l.Reads*perRead + l.Listed*C.sizeof_Listed +
		l.trunkSteps*(C.sizeof_Trunk+C.sizeof_TrunkStep) + l.Masks*kernels.MaskWords(l.vocabulary)*wideBytes
}

func (l limits) resultBytes() int { return max(1, l.Reads+l.Listed) * wideBytes }

func (l limits) featureBytes(rows int) int { return rows * l.featureWidth * wideBytes }

// check refuses a pass that would not fit its buffers, or whose tokens have no row in the tables.
func (l limits) check(p *kernels.Pass) error {
	if len(p.Tokens) == 0 || len(p.Tokens) > l.Rows || len(p.Nodes) > l.Nodes || len(p.Reads) > l.Reads || len(p.Listed) > l.Listed ||
		len(p.Masks) > l.Masks*kernels.MaskWords(l.vocabulary) {
		return fmt.Errorf("a pass of %d rows, %d nodes, %d reads, %d listed tokens and %d mask words does not fit %+v",
			len(p.Tokens), len(p.Nodes), len(p.Reads), len(p.Listed), len(p.Masks), l.Capacity)
	}
	if len(p.Tapped) > len(p.Tokens) || slices.ContainsFunc(p.Tapped, func(row int32) bool { return row < 0 || int(row) >= len(p.Tokens) }) {
		return fmt.Errorf("the tapped rows are not among the pass's %d", len(p.Tokens))
	}
	for _, list := range []struct {
		tokens []int32
		limit  int
	}{{p.Tokens, l.tokens}, {p.Listed, l.vocabulary}} {
		if i := slices.IndexFunc(list.tokens, func(t int32) bool { return t < 0 || int(t) >= list.limit }); i >= 0 {
			return fmt.Errorf("token %d is not among the model's %d", list.tokens[i], list.limit)
		}
	}
	return nil
}

// plan is a pass as work lists. Its memory is used again for the next pass.
type plan struct {
	tableRows, positions, slots []int32
	adapted                     []C.AdaptedRows
	attention                   attentionPlan
	delta                       deltaPlan
	reads                       readPlan
}

// filled resizes a list and sets all of it.
func filled[T any](list []T, n int, value T) []T {
	list = slices.Grow(list[:0], n)[:n]
	for i := range list {
		list[i] = value
	}
	return list
}

func (pl *plan) build(p *kernels.Pass, l limits) error {
	if err := l.check(p); err != nil {
		return err
	}
	pl.tableRows, pl.positions, pl.slots = pl.tableRows[:0], pl.positions[:0], pl.slots[:0]
	for _, token := range p.Tokens {
		pl.tableRows = append(pl.tableRows, storedRow(token))
	}
	for _, node := range p.Nodes {
		for i := int32(0); node.Live() && i < node.Len; i++ {
			pl.positions, pl.slots = append(pl.positions, node.Position+i), append(pl.slots, node.Slot+i)
		}
	}
	pl.adapted = adaptedRows(pl.adapted[:0], p.Nodes)
	pl.reads.build(p)
	if l.tileTokens > 0 {
		pl.attention.build(p.Nodes, int32(l.tileTokens))
	}
	if l.trunkSteps > 0 {
		return pl.delta.build(p.Nodes, l)
	}
	return nil
}

func (pl *plan) bucket() bucket {
	return bucket{rows: bucketRows(len(pl.tableRows)), trunks: len(pl.delta.trunks) > 0}
}

// write lays the lists out behind their index, and returns the part of the staging buffer to upload.
func (pl *plan) write(staging []byte, p *kernels.Pass) []byte {
	upload := staging[:C.sizeof_PassIndex]
	index := C.PassIndex{
		tableRows: put(&upload, pl.tableRows), positions: put(&upload, pl.positions), slots: put(&upload, pl.slots),
		queryTiles: put(&upload, pl.attention.tiles), segments: put(&upload, pl.attention.segments),
		keyBlocks: put(&upload, pl.attention.blocks),
		chunks:    put(&upload, pl.delta.chunks), chains: put(&upload, pl.delta.chains), keeps: put(&upload, pl.delta.keeps),
		trunks: put(&upload, pl.delta.trunks), trunkSteps: put(&upload, pl.delta.steps),
		readRows: put(&upload, pl.reads.rows), listed: put(&upload, pl.reads.listed), questions: put(&upload, pl.reads.questions),
		vocabulary: put(&upload, pl.reads.jobs), masks: put(&upload, p.Masks),
		adapted: put(&upload, pl.adapted), tapped: put(&upload, p.Tapped),
	}
	*(*C.PassIndex)(unsafe.Pointer(&staging[0])) = index
	return upload
}

func put[T any](upload *[]byte, items []T) C.List {
	offset, data := roundUp(len(*upload), listAlignment), bytesOf(items)
	*upload = (*upload)[:offset+len(data)]
	copy((*upload)[offset:], data)
	return C.List{offset: C.int32_t(offset), count: C.int32_t(len(items))}
}
