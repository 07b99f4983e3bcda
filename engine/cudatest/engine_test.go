//go:build cuda

package cudatest

import (
	"bytes"
	"fmt"
	"math"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"deg/engine"
	"deg/engine/model/synthetic"
	"deg/kernels/cuda"
	"deg/kernels/emulator"
	"deg/schema"
)

const ticket = `{"type": "object", "required": ["team", "urgent", "reply"], "properties": {
	"team": {"enum": ["billing", "technical", "sales"]}, "urgent": {"type": "boolean"},
	"reply": {"type": "string", "x-generate": true, "x-max-tokens": 3}}}`

func open(t *testing.T, c engine.Config) *engine.Engine {
	t.Helper()
	e, err := engine.Open(t.Context(), c)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(e.Close)
	return e
}

func fill(t *testing.T, e *engine.Engine, text string) *engine.Reply {
	t.Helper()
	plan, err := schema.Compile([]byte(ticket))
	if err != nil {
		t.Error(err)
		return &engine.Reply{}
	}
	reply, err := e.Fill(t.Context(), engine.Request{Text: schema.NewText(text), Plan: plan})
	if err != nil {
		t.Error(err)
		return &engine.Reply{}
	}
	return reply
}

func write(t *testing.T, m synthetic.Model) string {
	t.Helper()
	dir := t.TempDir()
	if err := synthetic.Write(dir, m); err != nil {
		t.Fatal(err)
	}
	return dir
}

// agree holds the probabilities of a ticket to those in float32.
func agree(t *testing.T, got, exact *engine.Reply) {
	t.Helper()
	compared := 0
	for i, want := range exact.Entries {
		for j, p := range want.Probabilities {
			if compared++; math.Abs(got.Entries[i].Probabilities[j].Value-p.Value) > 0.02 {
				t.Errorf("%s: got %v, and %v in float32", want.Pointer, got.Entries[i].Probabilities, want.Probabilities)
			}
		}
	}
	if compared != 5 {
		t.Errorf("compared %d probabilities, want 5", compared)
	}
}

func TestFillsAgreeWithFloat32AndWithThemselves(t *testing.T) {
	texts := []string{"Order AB-1234 was charged twice. Refund today!", "No sound."}
	for _, tc := range []struct {
		model         synthetic.Model
		cards, device string
		variant       cuda.Variant
		replicas      int
	}{
		{synthetic.TinyLlama, "75,90,90", "cuda:1,2", cuda.WGMMAPDL, 2},
		{synthetic.TinyQwen35EqualHeads, "89", "cuda", "", 1},
	} {
		t.Run(tc.model.Name, func(t *testing.T) {
			emulator.Pose(t, tc.cards)
			t.Setenv(cuda.VariantSetting, string(tc.variant))
			dir := write(t, tc.model)
			gpu, exact := open(t, engine.Config{Model: dir, Device: tc.device}), open(t, engine.Config{Model: dir, Device: "reference"})
			if devices := gpu.Info().Devices; len(devices) != tc.replicas {
				t.Errorf("got the devices %q", devices)
			}

			alone := fill(t, gpu, texts[0])
			agree(t, alone, fill(t, exact, texts[0]))

			var batch sync.WaitGroup
			for _, text := range []string{texts[1], texts[0]} {
				batch.Go(func() {
					if got := fill(t, gpu, text); text == texts[0] && (!bytes.Equal(got.Meta, alone.Meta) || !bytes.Equal(got.Value, alone.Value)) {
						t.Errorf("in a batch: %s %s\nalone: %s %s", got.Value, got.Meta, alone.Value, alone.Meta)
					}
				})
			}
			batch.Wait()
		})
	}
}

// Under so narrow a pattern, random weights repeat themselves enough for guesses to be both right and wrong.
func TestGuessesChangeNoText(t *testing.T) {
	plan, err := schema.Compile([]byte(`{"type": "string", "x-generate": true, "pattern": "^[12]+$", "minLength": 16, "maxLength": 16}`))
	if err != nil {
		t.Fatal(err)
	}
	request := engine.Request{Text: schema.NewText("No sound."), Plan: plan, Options: schema.Options{Temperature: 2, Seed: 1}}
	for _, tc := range []struct {
		model   synthetic.Model
		card    string
		variant cuda.Variant
	}{{synthetic.TinyLlama, "90", cuda.WGMMAPDL}, {synthetic.TinyQwen35EqualHeads, "89", ""}} {
		t.Run(tc.model.Name, func(t *testing.T) {
			emulator.Pose(t, tc.card)
			t.Setenv(cuda.VariantSetting, string(tc.variant))
			dir := write(t, tc.model)
			var texts [2]string
			var passes, rows [2]atomic.Int64
			for i := range texts {
				e := open(t, engine.Config{Model: dir, Device: "cuda", NoGuesses: i == 0, Observe: func(p engine.PassStats) {
					passes[i].Add(1)
					rows[i].Add(int64(p.Rows))
				}})
				reply, err := e.Fill(t.Context(), request)
				if err != nil {
					t.Fatal(err)
				}
				texts[i] = string(reply.Value)
			}
			if texts[0] != texts[1] {
				t.Errorf("got %s, and %s with no guesses", texts[1], texts[0])
			}
			saved, wasted := passes[0].Load()-passes[1].Load(), rows[1].Load()-rows[0].Load()
			if t.Logf("guesses at %s saved %d passes and wasted %d rows", texts[1], saved, wasted); saved < 2 || wasted < 2 {
				t.Error("guesses should be both right and wrong")
			}
		})
	}
}

func TestDeviceNames(t *testing.T) {
	emulator.Pose(t, "80,70")
	dir := write(t, synthetic.TinyLlama)
	for _, tc := range []struct{ device, want string }{
		{"cpu", "<nil>"},
		{"cuda:", "name each GPU once"},
		{"cuda:0,0", "name each GPU once"},
		{"cuda:first", "name each GPU once"},
		{"cuda:0,1", "Emulated sm_70 has compute capability 7.0"},
		{"cuda:2", "no such GPU"},
	} {
		e, err := engine.Open(t.Context(), engine.Config{Model: dir, Device: tc.device})
		if !strings.Contains(fmt.Sprint(err), tc.want) {
			t.Errorf("%s: got %v, want %q", tc.device, err, tc.want)
		}
		if err == nil {
			e.Close()
		}
	}
}

// A fault in the middle of serving fails the request and the health check.
func TestDeviceFaultFailsTheEngine(t *testing.T) {
	emulator.Pose(t, "80,80,80,90")
	t.Setenv(cuda.VariantSetting, string(cuda.WGMMA))
	e := open(t, engine.Config{Model: write(t, synthetic.TinyLlama), Device: "cuda:3"})
	t.Setenv("DEG_EMULATOR_FAULT", "1")
	plan, err := schema.Compile([]byte(ticket))
	if err != nil {
		t.Fatal(err)
	}
	reply, err := e.Fill(t.Context(), engine.Request{Text: schema.NewText("No sound."), Plan: plan})
	if reply != nil || !strings.Contains(fmt.Sprint(err), "cuda:3") || e.Err() == nil {
		t.Errorf("got %v and %v, and the health %v", reply, err, e.Err())
	}
}
