package datagen

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"deg/tools/datagen/teacher"
)

const (
	formatVersion = 1
	manifestFile  = "manifest.json"
)

func newerFormat(path string, version int) error {
	return fmt.Errorf("%s has format version %d and this deg reads up to %d; use a newer deg", path, version, formatVersion)
}

// Manifest says what a folder holds and how it came about.
type Manifest struct {
	Version    int              `json:"format_version"`
	Pipeline   string           `json:"pipeline"`
	LabelledBy string           `json:"labelled_by"`
	Seed       uint64           `json:"seed"`
	Teachers   []teacher.Server `json:"teachers"`
	Voters     []teacher.Server `json:"voters,omitempty"`
	// Licenses counts the kept records by their text's licence.
	Licenses map[string]int `json:"licenses"`

	// Attempts is Kept plus all that Dropped counts. It is below Requested where a run stopped early.
	Requested int                    `json:"requested"`
	Attempts  int                    `json:"attempts"`
	Kept      int                    `json:"kept"`
	Dropped   map[teacher.Reason]int `json:"dropped"`
	// Examples has the first case of each reason in Dropped.
	Examples      map[teacher.Reason]string `json:"dropped_examples"`
	DroppedFields map[teacher.Reason]int    `json:"dropped_fields"`

	Splits      map[string]int `json:"splits"`
	TestDomains []string       `json:"test_domains,omitempty"`
	// Balance counts the kept records by each trait's values.
	Balance map[string]map[string]int `json:"balance"`
	Usage   Usage                     `json:"usage"`
}

// Usage is what all runs in a folder were answered, by the servers' own counts.
type Usage struct {
	Calls            int `json:"calls"`
	PromptTokens     int `json:"prompt_tokens"`
	CompletionTokens int `json:"completion_tokens"`
}

func (m *Manifest) count(o *outcome) {
	m.Attempts++
	for reason, fields := range o.DroppedFields {
		m.DroppedFields[reason] += fields
	}
	if o.Record == nil {
		m.Dropped[o.Dropped]++
		m.Examples[o.Dropped] = cmp.Or(m.Examples[o.Dropped], o.Detail)
		return
	}
	m.Kept++
	m.Splits[o.Split]++
	m.Licenses[cmp.Or(o.Record.License, "unstated")]++
	for trait, value := range o.Traits {
		if m.Balance[trait] == nil {
			m.Balance[trait] = map[string]int{}
		}
		m.Balance[trait][value]++
	}
}

func commonestFirst(counts map[teacher.Reason]int) []teacher.Reason {
	return slices.SortedFunc(maps.Keys(counts), func(a, b teacher.Reason) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
}

// Summary is the manifest for a person.
func (m *Manifest) Summary() string {
	var out strings.Builder
	fmt.Fprintf(&out, "kept %d of %d attempts: %d train, %d validation, %d test\n", m.Kept, m.Attempts, m.Splits[train], m.Splits[validation], m.Splits[test])
	for _, reason := range commonestFirst(m.Dropped) {
		fmt.Fprintf(&out, "dropped %d for %s\n", m.Dropped[reason], m.Examples[reason])
	}
	for _, reason := range commonestFirst(m.DroppedFields) {
		fmt.Fprintf(&out, "fields dropped for %s: %d\n", reason, m.DroppedFields[reason])
	}
	if slices.ContainsFunc(commonestFirst(m.Dropped), teacher.Reason.Curable) {
		out.WriteString("once the server or the setting is mended, running again retries the attempts that it cost\n")
	}
	fmt.Fprintf(&out, "%d calls, %d prompt tokens, %d completion tokens\n", m.Usage.Calls, m.Usage.PromptTokens, m.Usage.CompletionTokens)
	return out.String()
}
