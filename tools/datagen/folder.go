package datagen

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"deg/engine/leak"
	"deg/engine/records"
	"deg/tools/datagen/teacher"
)

const (
	train      = "train"
	validation = "validation"
	test       = "test"

	// partial ends a file's name until it is whole.
	partial = ".partial"
)

var splits = []string{train, validation, test}

func splitFile(split string) string { return split + ".jsonl" }

// publish writes the folder's files from the journal, in the attempts' order, whatever order they ended in.
func (r *run) publish() (*Manifest, error) {
	m := &Manifest{
		Version: formatVersion, Pipeline: r.Pipeline, LabelledBy: records.ModelLabelled, Seed: r.Seed, Teachers: servers(r.teachers), Voters: servers(r.voters),
		Requested: r.Attempts, Usage: r.journal.usage, Licenses: map[string]int{}, Balance: map[string]map[string]int{},
		Dropped: map[teacher.Reason]int{}, Examples: map[teacher.Reason]string{}, DroppedFields: map[teacher.Reason]int{},
		Splits: map[string]int{train: 0, validation: 0, test: 0},
	}
	if r.Pipeline == "decide" {
		m.TestDomains = testDomains
	}
	if err := r.writeSplits(m); err != nil {
		return nil, err
	}
	data, err := json.MarshalIndent(m, "", "  ")
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(r.Out, manifestFile+partial), append(data, '\n'), 0o666); err != nil {
		return nil, err
	}
	for _, name := range publishedFiles {
		if err := os.Rename(filepath.Join(r.Out, name+partial), filepath.Join(r.Out, name)); err != nil {
			return nil, err
		}
	}
	return m, nil
}

func servers(clients []*teacher.Client) (list []teacher.Server) {
	for _, client := range clients {
		list = append(list, client.Server)
	}
	return list
}

var publishedFiles = []string{splitFile(train), splitFile(validation), splitFile(test), manifestFile}

func (r *run) writeSplits(m *Manifest) (err error) {
	writers := map[string]*records.Writer{}
	for _, split := range splits {
		if writers[split], err = records.Create(filepath.Join(r.Out, splitFile(split)+partial)); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, writers[split].Close()) }()
	}
	splitOf, written := map[uint64]string{}, map[uint64]bool{}
	for _, index := range slices.Sorted(maps.Keys(r.journal.outcomes)) {
		if index >= r.Attempts {
			break
		}
		o, err := r.journal.outcome(index)
		if err != nil {
			return err
		}
		if o.Record != nil {
			text := hash(folded(o.Record.Context))
			whole := hash(text, string(o.Record.Schema))
			// The guard looks again, since an earlier run may have known fewer evaluation sets.
			fault := r.guardAgainst(o.Record.Context)
			if earlier := splitOf[text]; fault == nil && earlier != "" && (earlier != o.Split || written[whole] || r.Pipeline == "decide") {
				fault = because(duplicate, "%s repeats an earlier record's text", o.Record.ID)
			}
			if fault == nil {
				splitOf[text], written[whole] = o.Split, true
				fault = writers[o.Split].Write(*o.Record)
			}
			if err := o.drop(fault); err != nil {
				return err
			}
		}
		m.count(o)
	}
	return nil
}

// Audit checks a folder's records against the built-in evaluation sets and those named, against each other's splits
// and against the manifest. It gives the number of records, and a line for each fault.
func Audit(folder string, table records.Table, evaluation []string) (checked int, faults []string, err error) {
	path := filepath.Join(folder, manifestFile)
	data, err := os.ReadFile(path)
	if err != nil {
		return 0, nil, fmt.Errorf("%s is not a finished datagen folder: %w", folder, err)
	}
	var m Manifest
	if err := json.Unmarshal(data, &m); m.Version > formatVersion {
		return 0, nil, newerFormat(path, m.Version)
	} else if err != nil || m.Version == 0 {
		return 0, nil, errors.Join(fmt.Errorf("%s is not a datagen manifest", path), err)
	}
	guard, err := leak.NewWithTable(table, evaluation...)
	if err != nil {
		return 0, nil, err
	}
	splitOf := map[uint64]string{}
	for _, split := range splits {
		path := filepath.Join(folder, splitFile(split))
		found, err := records.Read(path)
		if err != nil {
			return 0, nil, err
		}
		if checked += len(found); len(found) != m.Splits[split] {
			faults = append(faults, fmt.Sprintf("%s: has %d records, and the manifest says %d", path, len(found), m.Splits[split]))
		}
		for _, record := range found {
			if guard.Leaks(record.Context) {
				faults = append(faults, record.Place+": the text contains an item of an evaluation set")
			}
			text := hash(folded(record.Context))
			if other := splitOf[text]; other != "" && other != split {
				faults = append(faults, fmt.Sprintf("%s: the text is also in %s", record.Place, splitFile(other)))
			}
			splitOf[text] = split
		}
	}
	return checked, faults, nil
}
