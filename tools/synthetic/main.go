// Command synthetic writes a checkpoint with random weights, for timings and tests that need no download.
package main

import (
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"deg/engine/model/synthetic"
)

func main() {
	var names []string
	for _, m := range synthetic.All {
		names = append(names, m.Name)
	}
	var arguments struct {
		Model         string `arg:"" enum:"${models}" help:"One of ${enum}."`
		Dir           string `arg:"" type:"path" help:"The folder to write."`
		EmbeddingRows int    `help:"Pad the embedding table to this many rows, to make room for another tokenizer."`
	}
	command := kong.Parse(&arguments, kong.Description("Write a checkpoint with seeded random weights."),
		kong.Vars{"models": strings.Join(names, ",")})
	m := synthetic.All[slices.Index(names, arguments.Model)]
	m.EmbeddingRows = max(m.EmbeddingRows, arguments.EmbeddingRows)
	command.FatalIfErrorf(synthetic.Write(arguments.Dir, m))
}
