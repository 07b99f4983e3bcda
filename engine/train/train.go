package train

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"time"

	"deg/engine"
	"deg/engine/records"
	"deg/schema"
	"deg/weights"
)

// Config says what to train. Only Records and Out are needed.
type Config struct {
	// Engine names the model to start from, which may be a tuned one, and the devices.
	Engine engine.Config
	// Records is the data, which the caller has kept evaluation sets out of. Unless HeldOut is given, a part of
	// Records is held out.
	Records, HeldOut []records.Record
	// Seen goes into the model's manifest.
	Seen    []weights.Seen
	Options schema.Options
	// Out is the folder to write. Overwrite allows it to hold a model or another run.
	Out       string
	Overwrite bool

	// General trains heads for any schema even if the data has only one.
	General bool
	// Epochs follows the data's size unless it is set. Batch counts records.
	Epochs, Batch int
	LearningRate  float64
	Seed          uint64

	// Progress, unless nil, is told how it is going, with a bar that is drawn this often.
	Progress io.Writer
	Redraw   time.Duration
}

// Run trains a model and writes it. If ctx ends it saves its place, and the same call goes on from there.
func Run(ctx context.Context, c Config) (*Report, error) {
	if c.Progress == nil {
		c.Progress = io.Discard
	}
	if len(c.Records) == 0 {
		return nil, errors.New("there are no records to train on")
	}
	if err := weights.CheckTarget(c.Out, c.Overwrite); err != nil {
		return nil, err
	}
	r, err := prepare(ctx, c)
	if err != nil {
		return nil, err
	}
	report := &Report{HeldOut: len(r.data.heldOut)}
	for _, p := range r.parts {
		course, err := openCourse(ctx, c, p, r.tuned.Arrays)
		if err != nil {
			return nil, err
		}
		arrays, speed, err := course.learn(ctx, r.saved)
		if course.close(); err != nil {
			return nil, err
		}
		maps.Copy(r.tuned.Arrays, arrays)
		report.Speed = Speed{report.Speed.Tokens + speed.Tokens, report.Speed.Time + speed.Time}
	}
	if err := r.finish(ctx, c, report); err != nil {
		return nil, err
	}
	return report, r.saved.remove()
}

// run is a training whose data has been checked.
type run struct {
	data  *data
	tuned *weights.Tuned
	parts []part
	saved *checkpoint
}

func prepare(ctx context.Context, c Config) (*run, error) {
	source, err := engine.OpenSource(ctx, c.Engine)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	reader, err := source.Reader(surveyLimits)
	if err != nil {
		return nil, err
	}
	r := &run{tuned: cmp.Or(source.Tuned[0], &weights.Tuned{})}
	if r.data, err = survey(ctx, reader, c); err != nil {
		return nil, err
	}
	if r.tuned.Arrays == nil {
		r.tuned.Arrays = map[string]weights.Array{}
	}
	r.tuned.Base, r.tuned.Format, r.tuned.Data = source.Location.Base(), source.Format(), append(r.tuned.Data, c.Seen...)
	if r.parts, err = partsOf(r.data, r.tuned, source.Tokenizer); err != nil {
		return nil, err
	}
	fingerprint := fmt.Sprintf("%d %s %s %s %x %d %v %v %d %d %g %d\n", weights.TunedVersion, r.tuned.Base.Revision, r.tuned.Hash, r.tuned.Format,
		r.data.digest, len(c.HeldOut), c.Options, c.General, c.Epochs, c.Batch, c.LearningRate, c.Seed)
	r.saved, err = openCheckpoint(c.Out, fingerprint, c.Overwrite)
	return r, err
}
