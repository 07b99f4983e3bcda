package jevbench

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"deg/bench/evaluate"
)

const hard, hardSubset = "hard", "hard-subset.jsonl"

// tiers has each tier's weight, and its files in order of preference.
var tiers = []struct {
	name   string
	weight float64
	files  []string
}{
	{"easy", 0.14, []string{"easy.jsonl"}},
	{"standard", 0.28, []string{"original.jsonl"}},
	{"judge", 0.28, []string{"judge.jsonl"}},
	{hard, 0.30, []string{"hard.jsonl", hardSubset}},
}

type item struct {
	ID    string
	State json.RawMessage
	// Question is sent as it stands.
	Question json.RawMessage
	Labels   []string
	Expected any

	questionType string
}

// Items is the tiers that a folder has.
type Items []tierItems

type tierItems struct {
	name, file string
	weight     float64
	items      []item
}

// Load reads a data folder. A limit, unless 0, takes at most so many of each tier.
func Load(data string, limit int) (all Items, err error) {
	folder := evaluate.Folder(data, "jevbench")
	for _, tier := range tiers {
		for _, file := range tier.files {
			items, err := read(filepath.Join(folder, file))
			if errors.Is(err, fs.ErrNotExist) {
				continue
			} else if err != nil {
				return nil, err
			}
			if limit > 0 {
				items = items[:min(limit, len(items))]
			}
			all = append(all, tierItems{tier.name, file, tier.weight, items})
			break
		}
	}
	if len(all) == 0 {
		return nil, fmt.Errorf("%s has none of JevBench's files: easy.jsonl, original.jsonl, hard.jsonl", folder)
	}
	return all, nil
}

func read(path string) (items []item, err error) {
	data, err := os.ReadFile(path)
	if err == nil {
		data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	}
	if err != nil {
		return nil, err
	}
	for i, line := range strings.Split(string(data), "\n") {
		if strings.TrimSpace(line) == "" {
			continue
		}
		it, err := parse([]byte(line))
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, i+1, err)
		}
		items = append(items, it)
	}
	if len(items) == 0 {
		return nil, fmt.Errorf("%s has no items", path)
	}
	return items, nil
}

func parse(line []byte) (it item, err error) {
	var question struct{ Type string }
	if err := json.Unmarshal(line, &it); err != nil {
		return it, fmt.Errorf("each line must be one JevBench item: %w", err)
	}
	if json.Unmarshal(it.Question, &question) != nil || it.State == nil || len(it.Labels) < 2 {
		return it, errors.New(`an item needs "state", "question" and two or more "labels"`)
	}
	if it.questionType = question.Type; it.questionType == "noul" {
		it.Labels = []string{"no", "yes"}
	}
	if !slices.Contains(it.Labels, fmt.Sprint(it.Expected)) {
		return it, errors.New(`"expected" is none of the item's labels`)
	}
	return it, nil
}
