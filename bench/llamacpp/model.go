package llamacpp

import (
	"math/rand/v2"
	"slices"

	"deg/engine/model"
	"deg/engine/tokenizer"
	"deg/kernels"
	"deg/weights"
)

// openModel is a checkpoint, ready to be loaded on a device.
type openModel struct {
	checkpoint *weights.Checkpoint
	tokenizer  *tokenizer.Tokenizer
	program    *kernels.Program
}

func (b *Bench) open(name string) (m *openModel, err error) {
	m = &openModel{}
	if m.checkpoint, err = weights.Open(b.folder(name)); err != nil {
		return nil, err
	}
	if m.tokenizer, err = tokenizer.Load(m.checkpoint.TokenizerPath()); err != nil {
		m.checkpoint.Close()
		return nil, err
	}
	if m.program, err = model.Build(m.checkpoint, m.tokenizer.Size()); err != nil {
		m.close()
		return nil, err
	}
	return m, nil
}

func (m *openModel) close() {
	m.tokenizer.Close()
	m.checkpoint.Close()
}

func (m *openModel) randomTokens(count int) []int32 {
	tokens := make([]int32, count)
	for i := range tokens {
		tokens[i] = rand.Int32N(int32(m.tokenizer.Size()))
	}
	return tokens
}

// sequence takes one path through a runner, in the passes that reading a context and then generating would make.
type sequence struct {
	runner    kernels.Runner
	rows      int // of a pass
	recurrent bool
	anyToken  []uint32

	nodes                 []kernels.Node
	position, slot, state int32
}

func blankSequence(m *openModel, runner kernels.Runner, rows int) sequence {
	anyToken := make([]uint32, kernels.MaskWords(m.tokenizer.Size()))
	for token := range m.tokenizer.Size() {
		anyToken[token/32] |= 1 << (token % 32)
	}
	return sequence{runner: runner, rows: rows, recurrent: m.program.Recurrent(), anyToken: anyToken}
}

// read adds a context, and gives the greedy token after it.
func (s *sequence) read(tokens []int32) (next int32, err error) {
	for len(tokens) > 0 && err == nil {
		count := min(len(tokens), s.rows/kernels.Cell*kernels.Cell)
		next, err = s.pass(tokens[:count], true, count == len(tokens))
		tokens = tokens[count:]
	}
	return next, err
}

// generate adds count greedy tokens, starting from the one given.
func (s *sequence) generate(token int32, count int) (err error) {
	for i := 0; i < count && err == nil; i++ {
		token, err = s.pass([]int32{token}, false, true)
	}
	return err
}

func (s *sequence) pass(tokens []int32, shared, sample bool) (int32, error) {
	resident, row := len(s.nodes), int32(0)
	for cell := range slices.Chunk(tokens, kernels.Cell) {
		length := int32(len(cell))
		s.nodes = append(s.nodes, kernels.Node{
			Parent: int32(len(s.nodes) - 1), Position: s.position, Len: length, Row: row, Slot: s.slot,
			State: kernels.None, Trace: kernels.None, Shared: shared, Restart: !shared,
		})
		row, s.position = row+length, s.position+length
		if s.slot++; shared {
			s.slot += kernels.Cell - 1
		}
	}
	if s.recurrent {
		s.state = 1 - s.state
		s.nodes[len(s.nodes)-1].State = s.state
	}
	p := &kernels.Pass{Tokens: tokens, Nodes: s.nodes, Sampled: make([]int32, 1)}
	if sample {
		p.Reads, p.Masks = []kernels.Read{{Row: row - 1, Kind: kernels.Sample}}, s.anyToken
	}
	s.runner.Start(p)
	err := s.runner.Wait(p)
	if resident > 0 {
		s.nodes[resident-1].State = kernels.None
	}
	for i := resident; i < len(s.nodes); i++ {
		s.nodes[i].Row = kernels.None
	}
	return p.Sampled[0], err
}
