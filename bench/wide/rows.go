package main

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"

	"deg/bench/results"
)

// timing is one system's work on one row.
type timing struct {
	// Milliseconds is a request's median time for one client, and otherwise the run's time over its answers. It is 0
	// if nothing was answered.
	Milliseconds float64
	// Stopped says that the run was cut short, so that Milliseconds is a lower bound.
	Stopped bool
	// StartUp is the milliseconds that the system took to start.
	StartUp float64
	Note    string
}

type row struct {
	what, way string
	deg, peer timing
}

// ratio is 0 where deg failed, and infinite where only the peer did.
func (r row) ratio() float64 {
	switch {
	case r.deg.Milliseconds == 0:
		return 0
	case r.peer.Milliseconds == 0:
		return math.Inf(1)
	}
	return r.peer.Milliseconds / r.deg.Milliseconds
}

func (r row) String() string {
	cell := func(value float64, decimals int, bound bool) string {
		switch {
		case value == 0 || math.IsInf(value, 1):
			return "-"
		case bound:
			return fmt.Sprintf("over %.*f", decimals, value)
		}
		return fmt.Sprintf("%.*f", decimals, value)
	}
	return "| " + strings.Join([]string{
		r.what, r.way, cell(r.deg.Milliseconds, 1, false), cell(r.peer.Milliseconds, 0, r.peer.Stopped), cell(r.ratio(), 2, r.peer.Stopped),
		r.deg.Note, r.peer.Note,
	}, " | ") + " |"
}

func (w *wide) add(r row) {
	w.rows = append(w.rows, r)
	fmt.Fprintln(os.Stderr, r)
}

func (w *wide) printRows() {
	if len(w.rows) == 0 {
		return
	}
	results.PrintHeader(fmt.Sprintf("%s beside llama-server's constrained JSON on %s, worst ratio first. Texts are new and a feature's schema "+
		"is not. Times are medians for one client, and otherwise a run's time over its answers. In cli rows both systems' times "+
		"include starting:", w.Model, w.Checkpoint), "What", "How", "deg ms", "llama.cpp ms", "Ratio", "deg", "llama.cpp")
	slices.SortStableFunc(w.rows, func(a, b row) int { return cmp.Compare(a.ratio(), b.ratio()) })
	for _, r := range w.rows {
		fmt.Println(r)
	}
}
