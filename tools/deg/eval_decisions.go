package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"deg/bench/decisionfile"
	"deg/bench/evaluate"
)

type decisionFlags struct {
	Floor         *float64 `placeholder:"P" help:"Try this floor in place of the question's. Floors by option stay."`
	Live          string   `placeholder:"URL" help:"Ask this SystemOne server, with the key in DEG_API_KEY, in place of replaying."`
	Record        bool     `help:"Save the live answers in the file. Where a call fails, the old one stays."`
	MaxClearWrong float64  `placeholder:"RATE" help:"Exit with 1 if the share of cases answered wrongly is above this. The default is 0."`
}

// notJudged lets CI tell a gate that could not be run from one that failed.
type notJudged struct{ error }

func (notJudged) ExitCode() int { return 2 }

// decisionFiles is nil if the files are labelled records.
func (c *evalCommand) decisionFiles() (files []*decisionfile.File, err error) {
	for _, path := range c.Files {
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		}
		if !info.Mode().IsRegular() { // a pipe can be read only once
			continue
		}
		text, err := readFile(path)
		if err != nil {
			return nil, err
		}
		if decisionfile.Is(text) {
			file, err := decisionfile.Parse(path, text)
			if err != nil {
				return nil, err
			}
			files = append(files, file)
		}
	}
	if files != nil && len(files) < len(c.Files) {
		return nil, fmt.Errorf("%s is a decision file and others are not; give one kind at a time", files[0].Path)
	}
	return files, nil
}

type decisionReports struct {
	Version int                   `json:"version"`
	Files   []decisionfile.Report `json:"files"`
}

func (r decisionReports) WriteText(w io.Writer) {
	for _, file := range r.Files {
		file.WriteText(w)
	}
}

func (c *evalCommand) judge(ctx context.Context, files []*decisionfile.File) error {
	flags := c.Decision
	isShare := func(x float64) bool { return x >= 0 && x <= 1 }
	switch {
	case flags.Floor != nil && !isShare(*flags.Floor), !isShare(flags.MaxClearWrong):
		return notJudged{errors.New("--floor and --max-clear-wrong must be from 0 to 1")}
	case flags.Record && flags.Live == "":
		return notJudged{errors.New("--record needs --live URL")}
	case c.HTML != "", c.Limit != 0, c.URL != "" && flags.Live == "" && c.URL != os.Getenv("DEG_URL"):
		return notJudged{errors.New("--html, --limit and --url are for labelled records; a decision file is replayed whole, or asked with --live URL")}
	}
	reports := decisionReports{Version: evaluate.Version}
	var failed []error
	for _, file := range files {
		report, err := c.judgeOne(ctx, file)
		if err != nil {
			return notJudged{fmt.Errorf("%s: %w", file.Path, err)}
		}
		if reports.Files = append(reports.Files, report); report.ClearWrongRate > flags.MaxClearWrong {
			failed = append(failed, fmt.Errorf("%s: %d of %d cases are clear but wrong, which is above --max-clear-wrong %v",
				file.Path, report.ClearWrong, report.Cases, flags.MaxClearWrong))
		}
	}
	return errors.Join(append(failed, printReport(reports, c.JSON))...)
}

func (c *evalCommand) judgeOne(ctx context.Context, file *decisionfile.File) (report decisionfile.Report, err error) {
	var live *decisionfile.Refreshed
	if c.Decision.Live != "" {
		server, err := c.dial(c.Decision.Live, "DEG_API_KEY")
		if err != nil {
			return report, fmt.Errorf("--live: %w", err)
		}
		live, err = file.Refresh(ctx, server, systemOneName(c.Model), c.Decision.Record, c.pace())
		if c.Decision.Record { // answers that were paid for are kept even if the run was stopped
			err = errors.Join(err, file.Save())
		}
		if err != nil {
			return report, err
		}
	}
	if c.Decision.Floor != nil {
		file.Question.Floor = c.Decision.Floor
	}
	if report = file.Replay(); report.Unanswered == report.Cases {
		return report, errors.New("no case has a usable recorded answer; get them with --live URL --record")
	}
	report.Live = live
	return report, nil
}
