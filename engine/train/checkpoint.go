package train

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"deg/weights"
)

// progress is all that a part needs to go on exactly as if it had not been stopped.
type progress struct {
	optimiser       *optimiser
	step, sinceBest int
	best            map[string]weights.Array
	bestRight       float32
}

// checkpoint is a folder within the output that holds each part's progress until the run ends.
type checkpoint struct{ dir string }

// openCheckpoint refuses one that a run with another fingerprint left.
func openCheckpoint(out, fingerprint string, overwrite bool) (*checkpoint, error) {
	c := &checkpoint{filepath.Join(out, "checkpoint")}
	path := filepath.Join(c.dir, "run")
	found, err := os.ReadFile(path)
	switch {
	case err == nil && string(found) == fingerprint:
		return c, nil
	case err == nil && !overwrite:
		return nil, fmt.Errorf("%s holds an unfinished run with other data or settings; repeat that command to finish it, or pass --overwrite", out)
	case err == nil:
		err = c.remove()
	case errors.Is(err, fs.ErrNotExist):
		err = nil
	}
	if err == nil {
		err = os.MkdirAll(c.dir, 0o755)
	}
	if err == nil {
		err = renameio.WriteFile(path, []byte(fingerprint), 0o644)
	}
	return c, err
}

// remove takes away only what a run writes.
func (c *checkpoint) remove() error {
	entries, err := os.ReadDir(c.dir)
	err = errors.Join(err, os.RemoveAll(c.draft()))
	for _, entry := range entries {
		// A kill can leave a temporary file, whose name has digits after that.
		if name := entry.Name(); name == "run" || strings.HasPrefix(filepath.Ext(name), ".progress") {
			err = errors.Join(err, os.Remove(filepath.Join(c.dir, name)))
		}
	}
	_ = os.Remove(c.dir) // it stays if it holds anything else
	return err
}

// draft is where the model is kept while it is measured and calibrated.
func (c *checkpoint) draft() string { return filepath.Join(c.dir, "uncalibrated") }

func (c *checkpoint) path(part string) string { return filepath.Join(c.dir, part+"progress") }

// running names what changes with each step.
func (o *optimiser) running() map[string][]float32 {
	all := map[string][]float32{}
	for k, p := range o.parameters {
		all["value."+p.Name], all["mean."+p.Name], all["square."+p.Name], all["average."+p.Name] = p.Values, o.means[k], o.squares[k], o.averages[k]
	}
	return all
}

// The step is kept in two parts, since a float32 counts only to 2²⁴.
const stepBase = 1 << 20

func (c *checkpoint) save(part string, p *progress) error {
	arrays := map[string]weights.Array{"counts": {
		Dims: []int{5}, Values: []float32{float32(p.step / stepBase), float32(p.step % stepBase), float32(p.sinceBest), p.bestRight, p.optimiser.typical},
	}}
	for name, values := range p.optimiser.running() {
		arrays[name] = weights.Array{Dims: []int{len(values)}, Values: values}
	}
	for name, array := range p.best {
		arrays[name] = array
	}
	return renameio.WriteFile(c.path(part), weights.EncodeArrays(arrays, "F32"), 0o644)
}

func (c *checkpoint) load(part string, p *progress) error {
	data, err := os.ReadFile(c.path(part))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var arrays map[string]weights.Array
	if err == nil {
		arrays, err = weights.DecodeArrays(data)
	}
	counts := make([]float32, 5)
	running := p.optimiser.running()
	running["counts"] = counts
	for name, values := range running {
		if err == nil && copy(values, arrays[name].Values) != len(values) {
			err = fmt.Errorf("it has no %s", name)
		}
		delete(arrays, name)
	}
	if err != nil {
		return fmt.Errorf("the checkpoint %s cannot be read; delete it to start again: %w", c.path(part), err)
	}
	p.step, p.sinceBest, p.bestRight, p.optimiser.typical, p.best = int(counts[0])*stepBase+int(counts[1]), int(counts[2]), counts[3], counts[4], arrays
	return nil
}
