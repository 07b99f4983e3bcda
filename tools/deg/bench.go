package main

import (
	"context"
	"errors"
	"fmt"

	"deg/bench/evaluate"
	"deg/bench/jevbench"
	"deg/bench/suite"
	"deg/bench/target"
	"deg/bench/versus"
	"deg/schema"
)

type benchCommand struct {
	Suite    suiteCommand    `cmd:"" help:"Score a model on the frozen suite, for choosing between checkpoints."`
	JevBench jevBenchCommand `cmd:"" name:"jevbench" help:"Score a model or any SystemOne server by JevBench's v1.3 rules."`
	Versus   versusCommand   `cmd:"" help:"Set deg beside constrained JSON, NuExtract and a SystemOne server on the same records."`
}

func (*benchCommand) Help() string {
	return `Examples:

	deg bench suite --data data --model ./my-model
	deg bench jevbench --data data --url http://127.0.0.1:8790
	deg bench versus --data data --limit 50 --chat-url http://127.0.0.1:8080`
}

type suiteCommand struct {
	Data  string `required:"" type:"existingdir" placeholder:"DIR" help:"The data folder, with a SOURCE.jsonl for each source."`
	Limit uint32 `placeholder:"N" help:"Take at most N records of each source, for a quick look."`
	subjectFlags
	JudgeURL   string `group:"Judge" placeholder:"URL" help:"An OpenAI-compatible server that rates generated text. Its key is DEG_JUDGE_KEY."`
	JudgeModel string `group:"Judge" placeholder:"NAME" help:"The model to ask it for."`
}

func (c *suiteCommand) Run(ctx context.Context) error {
	records, err := suite.Load(c.Data, int(c.Limit))
	if err != nil {
		return err
	}
	var judge target.System
	if c.JudgeURL != "" {
		remote, err := c.dial(c.JudgeURL, "DEG_JUDGE_KEY")
		if err != nil {
			return fmt.Errorf("--judge-url: %w", err)
		}
		const judgeTokens = 2048 // room for a model that reasons first
		judge = target.Chat(remote, c.JudgeModel, judgeTokens)
	}
	server, free, err := c.open(ctx)
	if err != nil {
		return err
	}
	defer free()
	report, err := records.Run(ctx, target.Deg(server, c.served(), schema.Options{}), judge, c.pace())
	if err != nil {
		return err
	}
	return printReport(report, c.JSON)
}

type jevBenchCommand struct {
	Data   string   `required:"" type:"existingdir" placeholder:"DIR" help:"The folder with JevBench's easy.jsonl, original.jsonl and hard.jsonl."`
	Limit  uint32   `placeholder:"N" help:"Take at most N items of each tier."`
	Hosted bool     `help:"The server is a hosted service, so its latency is not doubled."`
	Price  *float64 `placeholder:"DOLLARS" help:"What 1,000 decisions cost. The overall score needs it."`
	subjectFlags
}

func (c *jevBenchCommand) Run(ctx context.Context) error {
	if c.Price != nil && !(*c.Price >= 0) {
		return errors.New("--price must be 0 or more")
	}
	items, err := jevbench.Load(c.Data, int(c.Limit))
	if err != nil {
		return err
	}
	server, free, err := c.open(ctx)
	if err != nil {
		return err
	}
	defer free()
	report, err := items.Run(ctx, server, jevbench.Settings{Model: systemOneName(c.served()), Hosted: c.Hosted, Price: c.Price}, c.pace())
	if err != nil {
		return err
	}
	return printReport(report, c.JSON)
}

type versusCommand struct {
	Files   []string `arg:"" optional:"" help:"Labelled files, in place of --data."`
	Data    string   `type:"existingdir" placeholder:"DIR" help:"The data folder, with a SOURCE.jsonl for each source."`
	Sources []string `default:"banking77,boolq,sst5,sgd,squad2,sroie,snips" help:"The data folder's sources to use."`
	labelledFlags
	scoringFlags
	subjectFlags

	ChatURL        string `group:"Peers" placeholder:"URL" help:"An OpenAI-compatible server, for constrained JSON. Its key is DEG_CHAT_KEY."`
	ChatModel      string `group:"Peers" placeholder:"NAME" help:"The model to ask it for."`
	NuExtractURL   string `group:"Peers" name:"nuextract-url" placeholder:"URL" help:"NuExtract 2.0 on an OpenAI-compatible server. Its key is DEG_NUEXTRACT_KEY."`
	NuExtractModel string `group:"Peers" name:"nuextract-model" placeholder:"NAME" help:"The model to ask it for."`
	SystemOneURL   string `group:"Peers" name:"systemone-url" placeholder:"URL" help:"A SystemOne server, such as Clef or Jev. Its key is DEG_SYSTEMONE_KEY."`
	SystemOneModel string `group:"Peers" name:"systemone-model" default:"jev-latest" help:"The model to ask it for."`
	MaxTokens      uint16 `group:"Peers" default:"256" help:"The most tokens that a peer may write for one record."`
}

func (c *versusCommand) peers() (peers []versus.Contender, err error) {
	tokens := int(c.MaxTokens)
	for _, peer := range []struct {
		name, url, keyVariable string
		system                 func(target.Server) target.System
	}{
		{"chat", c.ChatURL, "DEG_CHAT_KEY", func(s target.Server) target.System { return target.Chat(s, c.ChatModel, tokens) }},
		{"nuextract", c.NuExtractURL, "DEG_NUEXTRACT_KEY", func(s target.Server) target.System { return target.NuExtract(s, c.NuExtractModel, tokens) }},
		{"systemone", c.SystemOneURL, "DEG_SYSTEMONE_KEY", func(s target.Server) target.System { return target.SystemOne(s, c.SystemOneModel) }},
	} {
		if peer.url != "" {
			remote, err := c.dial(peer.url, peer.keyVariable)
			if err != nil {
				return nil, fmt.Errorf("--%s-url: %w", peer.name, err)
			}
			peers = append(peers, versus.Contender{Name: peer.name, System: peer.system(remote)})
		}
	}
	if peers == nil {
		return nil, errors.New("name a peer with --chat-url, --nuextract-url or --systemone-url")
	}
	return peers, nil
}

func (c *versusCommand) Run(ctx context.Context) error {
	peers, err := c.peers()
	if err != nil {
		return err
	}
	if len(c.Files) == 0 {
		if c.Data == "" {
			return errors.New("give labelled files, or a folder with --data")
		}
		for _, source := range c.Sources {
			c.Files = append(c.Files, evaluate.SourceFile(c.Data, source))
		}
	}
	all, err := c.load(c.Files, c.Tasks)
	if err != nil {
		return err
	}
	server, free, err := c.open(ctx)
	if err != nil {
		return err
	}
	defer free()
	contenders := append([]versus.Contender{{Name: "deg", System: target.Deg(server, c.served(), c.options())}}, peers...)
	report, err := versus.Run(ctx, contenders, all, c.Overlap, c.pace())
	if err != nil {
		return err
	}
	return printReport(report, c.JSON)
}
