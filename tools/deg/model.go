package main

import (
	"os"

	"deg/engine"
)

// checkpointFlags name a checkpoint.
type checkpointFlags struct {
	Model string `short:"m" default:"${latest}" help:"deg-mini, a Hugging Face name or a folder. The default, ${latest}, is ${latest_repository}."`
	revisionFlag
}

type revisionFlag struct {
	Revision string `placeholder:"REV" help:"A branch, tag or commit of a Hugging Face model."`
}

// modelFlags name a checkpoint and where it runs.
type modelFlags struct {
	checkpointFlags
	deviceFlags
}

type deviceFlags struct {
	Device  string `default:"cpu" help:"cpu, cpu:avx2, cpu:avx512, cpu:neon, reference, cuda, or GPUs by number: cuda:1, cuda:0,1."`
	Threads int    `placeholder:"N" help:"CPU threads. The default follows the container's CPU quota."`
}

func (f modelFlags) config() engine.Config {
	return engine.Config{Model: f.Model, Revision: f.Revision, Device: f.Device, Threads: f.Threads, Progress: os.Stderr}
}

// engineFlags are the settings of a command that answers requests.
type engineFlags struct {
	modelFlags
	answerFlags
}

type answerFlags struct {
	Format string `placeholder:"NAME" help:"The prompt format: smollm2, qwen3.5, onejev or a file. The default follows the model."`

	MaxContextTokens   uint32 `group:"Limits" default:"${context_tokens}" help:"The longest text."`
	MaxArrayRows       uint32 `group:"Limits" default:"${array_rows}" help:"The most rows of one array."`
	MaxGeneratedTokens uint32 `group:"Limits" default:"${generated_tokens}" help:"The most tokens of one generated field."`
	MaxWork            uint32 `group:"Limits" placeholder:"N" help:"The most work for one request, in tokens. The default follows the device."`
}

func (f engineFlags) config() engine.Config {
	c := f.modelFlags.config()
	c.Format = f.Format
	c.Limits = engine.Limits{
		ContextTokens: int(f.MaxContextTokens), Rows: int(f.MaxArrayRows), GeneratedTokens: int(f.MaxGeneratedTokens), Work: int(f.MaxWork),
	}
	return c
}
