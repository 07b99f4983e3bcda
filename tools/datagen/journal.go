package datagen

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/gofrs/flock"

	"deg/tools/datagen/teacher"
)

const journalFile = "journal.jsonl"

// line is one line of the journal: the first has the settings, and each other a paid reply or an outcome.
type line struct {
	Version  int               `json:"format_version,omitempty"`
	Settings map[string]string `json:"settings,omitempty"`

	Attempt int            `json:"attempt"`
	Call    string         `json:"call,omitempty"`
	Reply   *teacher.Reply `json:"reply,omitempty"`
	Outcome *outcome       `json:"outcome,omitempty"`
}

// journal is a run's only state. It is only appended to, and the other files are made from it.
type journal struct {
	file *os.File
	lock *flock.Flock

	mutex sync.Mutex
	size  int64
	// outcomes says where each attempt's last outcome lies, so that records need not stay in memory.
	outcomes map[int]place
	// unfinished has the replies that earlier runs got for attempts that they did not settle.
	unfinished map[int]map[string]*teacher.Reply
	usage      Usage
}

type place struct {
	offset, length int64
	settled        bool
}

func openJournal(folder string, settings map[string]string) (_ *journal, err error) {
	path := filepath.Join(folder, journalFile)
	if _, err := os.Stat(path); err != nil {
		for _, name := range publishedFiles {
			if _, err := os.Stat(filepath.Join(folder, name)); err == nil {
				return nil, fmt.Errorf("%s has a %s and no %s to resume from; choose another --out", folder, name, journalFile)
			}
		}
	}
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return nil, err
	}
	j := &journal{lock: flock.New(path), outcomes: map[int]place{}, unfinished: map[int]map[string]*teacher.Reply{}}
	if j.file, err = os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o666); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			j.close()
		}
	}()
	if locked, err := j.lock.TryLock(); !locked {
		return nil, errors.Join(fmt.Errorf("%s is in use by another run", folder), err)
	}
	header, err := j.replay()
	if err != nil {
		return nil, err
	}
	// A folder in which nothing was paid for binds no one, so a mistyped model can be corrected.
	if j.usage.Calls == 0 {
		j.size = 0
		clear(j.outcomes)
	}
	// A kill may have left half a line.
	if err := j.file.Truncate(j.size); err != nil {
		return nil, err
	}
	if j.size == 0 {
		return j, j.append(line{Version: formatVersion, Settings: settings})
	}
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		if header.Settings[name] != settings[name] {
			return nil, fmt.Errorf("%s was begun with another %s (%q, now %q); restore it to resume, or choose another --out",
				folder, name, header.Settings[name], settings[name])
		}
	}
	return j, nil
}

func (j *journal) replay() (header line, err error) {
	lines := bufio.NewReader(j.file)
	for number := 1; ; number++ {
		data, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return header, nil
		} else if err != nil {
			return header, err
		}
		var l line
		if err := json.Unmarshal(data, &l); l.Version > formatVersion {
			return header, newerFormat(j.file.Name(), l.Version)
		} else if err != nil || (number == 1) != (l.Version > 0) {
			return header, fmt.Errorf("%s:%d: the line is damaged, or not a journal's; delete it to go on", j.file.Name(), number)
		}
		switch j.note(l, len(data)); {
		case number == 1:
			header = l
		case j.outcomes[l.Attempt].settled:
			delete(j.unfinished, l.Attempt)
		case l.Reply != nil && j.unfinished[l.Attempt] == nil:
			j.unfinished[l.Attempt] = map[string]*teacher.Reply{l.Call: l.Reply}
		case l.Reply != nil:
			j.unfinished[l.Attempt][l.Call] = l.Reply
		}
	}
}

func (j *journal) note(l line, length int) {
	if l.Outcome != nil {
		j.outcomes[l.Attempt] = place{j.size, int64(length), !l.Outcome.Dropped.Curable()}
	}
	if l.Reply != nil {
		j.usage.Calls++
		j.usage.PromptTokens += l.Reply.Usage.Prompt + l.Reply.Usage.Input
		j.usage.CompletionTokens += l.Reply.Usage.Completion
	}
	j.size += int64(length)
}

// append writes without a buffer, so that a kill loses no reply that had arrived.
func (j *journal) append(l line) error {
	data := append(teacher.JSON(l), '\n')
	j.mutex.Lock()
	defer j.mutex.Unlock()
	if _, err := j.file.Write(data); err != nil {
		return errors.Join(err, j.file.Truncate(j.size))
	}
	j.note(l, len(data))
	return nil
}

func (j *journal) settled(attempt int) bool {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	return j.outcomes[attempt].settled
}

// outcome is for when the attempts have ended.
func (j *journal) outcome(attempt int) (*outcome, error) {
	var l line
	at := j.outcomes[attempt]
	err := json.NewDecoder(io.NewSectionReader(j.file, at.offset, at.length)).Decode(&l)
	return l.Outcome, err
}

func (j *journal) close() {
	j.file.Close()
	j.lock.Close()
}
