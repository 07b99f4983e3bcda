package train

import (
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"deg/engine/heads"
	"deg/engine/readout"
	"deg/kernels"
	"deg/kernels/dense"
)

// desk is one device at work on lessons.
type desk struct {
	kernels.Learner
	capacity     kernels.Capacity
	featureWidth int
	recurrent    bool
	prefix       trunk
	// open is what the last read left on the device, and tokens counts what lessons have had it read.
	open   openContexts
	tokens int
}

type openContexts struct {
	contexts [][]int32
	trunks   []trunk
	features [][][]float32
}

// mostContexts bounds how many are on a device at once, since a recurrent state is large.
const mostContexts = 24

// The states of a recurrent program: the prefix's, two for a context that is cut between passes, and the contexts'.
const prefixState, cutState, firstState = 0, 1, 3

func roundUp(tokens int) int { return (tokens + kernels.Cell - 1) / kernels.Cell * kernels.Cell }

// openDesk has room for the largest lesson.
func openDesk(device kernels.Device, p *kernels.Program, prefix []int32, largest sizes) (*desk, error) {
	trainable, ok := device.(kernels.Trainable)
	if !ok {
		return nil, fmt.Errorf("the device %s cannot train", device.Name())
	}
	d := &desk{capacity: device.Suggest(p), featureWidth: p.FeatureWidth(), recurrent: p.Recurrent()}
	c := &d.capacity
	c.Rows, c.InFlight = roundUp(max(min(c.Rows, 2048), readout.LessonRows, largest.rows)), 1
	c.Slots = roundUp(len(prefix)) + roundUp(max(8192, largest.context)) + c.Rows
	c.Reads, c.Nodes, c.States = 4*c.Rows, c.Rows+c.Slots/kernels.Cell, firstState+mostContexts
	c.Listed = max(c.Listed, largest.listed)
	var err error
	if d.Learner, err = trainable.Learn(p, *c); err != nil {
		return nil, err
	}
	d.prefix.state = kernels.None
	trunks, _, err := d.read([][]int32{prefix}, prefixState)
	if err != nil {
		d.Close()
		return nil, err
	}
	d.prefix = trunks[0]
	return d, nil
}

func (d *desk) state(index int) int32 {
	if !d.recurrent {
		return kernels.None
	}
	return int32(index)
}

// fitting counts how many of some contexts fit the device at once.
func (d *desk) fitting(contexts [][]int32) (count int) {
	room := d.capacity.Slots - d.capacity.Rows - len(d.prefix.cells)*kernels.Cell
	for ; count < min(len(contexts), mostContexts); count++ {
		if room -= roundUp(len(contexts[count])); room < 0 {
			break
		}
	}
	return count
}

// read takes contexts that fit through the stock trunk, and gives each token's features.
func (d *desk) read(contexts [][]int32, state int) (trunks []trunk, features [][][]float32, err error) {
	trunks, features = make([]trunk, len(contexts)), make([][][]float32, len(contexts))
	f, slot, cuts := newForest(), int32(len(d.prefix.cells)*kernels.Cell), 0
	d.open = openContexts{}
	var owners []int // of the pass's rows
	flush := func() error {
		err := f.run(d, d.featureWidth)
		for row, owner := range owners {
			features[owner] = append(features[owner], f.Features[row*d.featureWidth:][:d.featureWidth])
		}
		f, owners = newForest(), nil
		return err
	}
	for i, tokens := range contexts {
		t, parent := trunk{slices.Clone(d.prefix.cells), d.prefix.state}, int32(kernels.None)
		for cell := range slices.Chunk(tokens, kernels.Cell) {
			if len(f.Tokens)+len(cell) > d.capacity.Rows {
				if parent != kernels.None {
					t.state, cuts = d.state(cutState+cuts%2), cuts+1
					f.Nodes[parent].State, parent = t.state, kernels.None
				}
				if err := flush(); err != nil {
					return nil, nil, err
				}
			}
			if parent == kernels.None {
				parent = f.stand(t)
			}
			node := kernels.Node{Len: int32(len(cell)), Row: kernels.None, Slot: slot, State: kernels.None, Trace: kernels.None, Shared: true}
			if n := len(t.cells); n > 0 {
				node.Position = t.cells[n-1].Position + t.cells[n-1].Len
			}
			parent, t.cells, slot = f.compute(node, parent, cell), append(t.cells, node), slot+kernels.Cell
			owners = append(owners, slices.Repeat([]int{i}, len(cell))...)
		}
		if parent != kernels.None {
			t.state = d.state(state + i)
			f.Nodes[parent].State = t.state
		}
		trunks[i] = t
	}
	if len(f.Tokens) > 0 {
		err = flush()
	}
	return trunks, features, err
}

// readAll gives the features of any number of contexts.
func (d *desk) readAll(contexts [][]int32, visit func(i int, features [][]float32)) error {
	for done := 0; done < len(contexts); {
		_, features, err := d.read(contexts[done:][:d.fitting(contexts[done:])], firstState)
		if err != nil {
			return err
		}
		for _, tokens := range features {
			visit(done, tokens)
			done++
		}
	}
	return nil
}

// study is a lesson within one step.
type study struct {
	*readout.Lesson
	tape  *heads.Tape
	marks readout.Marks

	trunk   trunk
	sitting *readout.Sitting
	first   int // of its reads in the pass
}

// inParallel calls task for 0 to n-1.
func inParallel(n int, task func(i int) error) error {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range n {
		group.Go(func() error { return task(i) })
	}
	return group.Wait()
}

// openFor has as many of the studies' contexts on the device as fit, each once however many lessons it has. It gives
// each of those studies' place in open.
func (d *desk) openFor(studies []*study) (places []int, err error) {
	var contexts [][]int32
	for _, s := range studies {
		place := slices.IndexFunc(contexts, func(context []int32) bool { return slices.Equal(context, s.Context) })
		if place < 0 {
			if place = len(contexts); d.fitting(append(contexts, s.Context)) == place {
				break
			}
			contexts = append(contexts, s.Context)
		}
		places = append(places, place)
	}
	if !slices.EqualFunc(contexts, d.open.contexts, slices.Equal) {
		var trunks []trunk
		var features [][][]float32
		trunks, features, err = d.read(contexts, firstState)
		d.open = openContexts{contexts, trunks, features}
		for _, context := range contexts {
			d.tokens += len(context)
		}
	}
	return places, err
}

// work marks the studies, and adds to the adapter's gradient unless that is nil.
func (d *desk) work(studies []*study, pooled func([]int32) []float32, gradient []*kernels.LowRank) error {
	for len(studies) > 0 {
		places, err := d.openFor(studies)
		if err != nil {
			return err
		}
		ready := studies[:len(places)]
		_ = inParallel(len(ready), func(i int) error {
			ready[i].trunk, ready[i].sitting = d.open.trunks[places[i]], ready[i].Sit(ready[i].tape, d.open.features[places[i]], pooled)
			return nil
		})
		for len(ready) > 0 {
			count := d.passing(ready)
			if err := d.answer(ready[:count], gradient); err != nil {
				return err
			}
			ready = ready[count:]
		}
		studies = studies[len(places):]
	}
	return nil
}

// passing counts how many studies' branches fit one pass.
func (d *desk) passing(studies []*study) int {
	rows, reads, listed := 0, 0, 0
	for i, s := range studies {
		rows, reads = rows+s.Rows, reads+len(s.sitting.Asks)
		for _, ask := range s.sitting.Asks {
			listed += len(ask.Listed)
		}
		if i > 0 && (rows > d.capacity.Rows || reads > d.capacity.Reads || listed > d.capacity.Listed) {
			return i
		}
	}
	return len(studies)
}

func (d *desk) answer(studies []*study, gradient []*kernels.LowRank) error {
	f, slot := newForest(), int32(d.capacity.Slots-d.capacity.Rows)
	for _, s := range studies {
		s.first = len(f.Reads)
		f.branch(s.trunk, s.sitting.Asks, &slot)
	}
	d.tokens += len(f.Tokens)
	if err := f.run(d, d.featureWidth); err != nil {
		return err
	}
	g := &kernels.Gradient{Scores: make([]float32, len(f.Scores)), Features: make([]float32, len(f.Features)), Adapter: gradient}
	ofRow := func(features []float32, read kernels.Read) []float32 {
		return features[int(read.Row)*d.featureWidth:][:d.featureWidth]
	}
	_ = inParallel(len(studies), func(i int) error {
		s := studies[i]
		reads := f.Reads[s.first:][:len(s.sitting.Asks)]
		features, scores := dense.New(len(reads), d.featureWidth), make([][]float32, len(reads))
		for k, read := range reads {
			copy(features.Row(k), ofRow(f.Features, read))
			scores[k] = f.Scores[read.First:][:read.Count]
		}
		featureSlopes, scoreSlopes, marks := s.sitting.Grade(features, scores)
		for k, read := range reads {
			dense.AddScaled(ofRow(g.Features, read), featureSlopes.Row(k), 1)
			copy(g.Scores[read.First:], scoreSlopes[k])
		}
		s.marks = marks
		return nil
	})
	if gradient == nil {
		return nil
	}
	return d.Backward(&f.Pass, g)
}
