package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"time"

	"golang.org/x/term"

	"deg/bench/target"
	"deg/engine"
	"deg/weights"
)

// subjectFlags name what is measured: a model in this process, or a server.
type subjectFlags struct {
	engineFlags
	URL         string        `placeholder:"URL" help:"Ask this server, with the key in DEG_API_KEY, and load no model."`
	Timeout     time.Duration `default:"10m" help:"How long a server may take over one request."`
	Concurrency uint16        `default:"1" help:"Requests under way at once. More is faster, and latency then includes waiting."`
	JSON        bool          `name:"json" help:"Print the report as JSON."`
}

// open gives the subject, and what frees it.
func (f subjectFlags) open(ctx context.Context) (target.Server, func(), error) {
	if err := f.checkWithURL(f.URL); err != nil {
		return nil, nil, err
	}
	if f.URL != "" {
		remote, err := f.dial(f.URL, "DEG_API_KEY")
		return remote, func() {}, err
	}
	loaded, err := engine.Open(ctx, f.config())
	if err != nil {
		return nil, nil, err
	}
	return target.InProcess(loaded), loaded.Close, nil
}

// checkWithURL refuses the flags that a server would ignore and that change answers.
func (f engineFlags) checkWithURL(url string) error {
	if url != "" && (f.Format != "" || f.Revision != "") {
		return errors.New("--format and --revision are the server's to choose; leave them out with --url")
	}
	return nil
}

// dial takes keys only from variables, since other users can see flags.
func (f subjectFlags) dial(url, keyVariable string) (*target.Remote, error) {
	return target.Dial(url, os.Getenv(keyVariable), f.Timeout)
}

// served is the model to ask the subject for. In process there is only one.
func (f subjectFlags) served() string {
	if f.URL == "" {
		return ""
	}
	return f.Model
}

// systemOneName stands for deg's default model with the name that SystemOne servers take for theirs.
func systemOneName(model string) string {
	if model == weights.Latest {
		return "jev-latest"
	}
	return model
}

func (f subjectFlags) pace() target.Pace { return paceOf(int(f.Concurrency)) }

func paceOf(concurrency int) target.Pace {
	pace := target.Pace{Concurrency: max(1, concurrency)}
	if term.IsTerminal(int(os.Stderr.Fd())) {
		pace.Progress = os.Stderr
	}
	return pace
}

func printReport(report interface{ WriteText(io.Writer) }, asJSON bool) error {
	if !asJSON {
		report.WriteText(os.Stdout)
		return nil
	}
	out := json.NewEncoder(os.Stdout)
	out.SetEscapeHTML(false)
	out.SetIndent("", "  ")
	return out.Encode(report)
}
