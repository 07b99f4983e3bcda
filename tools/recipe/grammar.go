package main

import (
	"embed"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"
)

//go:embed grammar/*.txt
var grammarFiles embed.FS

// grammar holds the templates of all files, which share their names.
type grammar struct {
	rules  map[string][]string
	topics map[string]*topic
	tasks  []*task
}

// task is a kind of generated record.
type task struct {
	name   string
	shares shares
	framed bool
	// paired records come in twos that differ in one outcome, and always describe their options.
	paired bool
	// bare is the chance that its fields have no descriptions.
	bare  float64
	plots []*plot
}

// plot is one of a task's templates, with the topics that it can settle.
type plot struct {
	template string
	topics   []*topic
}

// topic is something to ask of a text, with its wordings.
type topic struct {
	key, kind             string
	names, asks, opposite []string
	options               []outcome
	members               []*topic
}

// outcome is one answer to a topic, with the sentences that call for it.
type outcome struct{ labels, meanings, sentences []string }

func (o outcome) key() string { return o.labels[0] }

var continuation = regexp.MustCompile(`\n +(\||;)`)

func loadGrammar() (*grammar, error) {
	g := &grammar{rules: map[string][]string{}, topics: map[string]*topic{}}
	paths, _ := fs.Glob(grammarFiles, "grammar/*.txt") // they are embedded
	for _, path := range paths {
		text, _ := grammarFiles.ReadFile(path)
		var last *topic
		for line := range strings.Lines(continuation.ReplaceAllString(string(text), " $1")) {
			if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
				continue
			}
			var err error
			if last, err = g.add(line, last); err != nil {
				return nil, fmt.Errorf("%s: %w: %.60s", path, err, line)
			}
		}
	}
	for _, t := range g.tasks {
		for _, p := range t.plots {
			g.gather(p, []string{p.template}, map[string]bool{})
		}
	}
	return g, nil
}

// add reads one line, and gives the topic that the next may add to.
func (g *grammar) add(line string, last *topic) (*topic, error) {
	head, body, _ := strings.Cut(line, ":")
	h := append(strings.Fields(head), "", "", "")
	switch keyword, name := h[0], h[1]; {
	case keyword == "rule" && g.rules[name] == nil && builtins[name] == nil:
		g.rules[name] = alternatives(body)
		return nil, nil
	case keyword == "task":
		t := &task{name: name, framed: slices.Contains(h, "framed"), paired: slices.Contains(h, "paired"), bare: usuallyBare}
		_, err := fmt.Sscan(h[2]+" "+h[3], &t.shares[firstStage], &t.shares[secondStage])
		if slices.Contains(h, "terse") {
			t.bare = 0.7
		}
		for _, template := range alternatives(body) {
			t.plots = append(t.plots, &plot{template: template})
		}
		g.tasks = append(g.tasks, t)
		return nil, err
	case keyword == "field" && g.topics[name] == nil:
		last = &topic{key: name, kind: h[2]}
		parts := append(split(body, ';'), "", "")
		last.names, last.asks, last.opposite = alternatives(parts[0]), alternatives(parts[1]), alternatives(parts[2])
		if parent, _, nested := strings.Cut(name, "."); nested {
			g.topics[parent].members = append(g.topics[parent].members, last)
		}
		g.topics[name] = last
	case last != nil && keyword == "option":
		parts := append(split(body, ';'), "", "")
		last.options = append(last.options, outcome{alternatives(parts[0]), alternatives(parts[1]), alternatives(parts[2])})
	case last != nil && keyword == "options":
		for _, label := range alternatives(body) {
			last.options = append(last.options, outcome{labels: []string{label}, sentences: []string{label}})
		}
	case last != nil && (keyword == "yes" || keyword == "no"):
		parts := append([]string{""}, split(body, ';')...)
		last.options = append(last.options, outcome{[]string{keyword}, alternatives(parts[len(parts)-2]), alternatives(parts[len(parts)-1])})
	default:
		return nil, fmt.Errorf("unknown, misplaced or repeated %q", head)
	}
	return last, nil
}

var reference = regexp.MustCompile(`\{([@+~]?)([a-z_0-9]+)(?:\.[a-z_0-9]+)?(?:([:<=])([a-z_0-9]*))?`)

// gather finds the topics that templates can reach.
func (g *grammar) gather(p *plot, templates []string, seen map[string]bool) {
	follow := func(name string, next []string) {
		if !seen[name] {
			seen[name] = true
			g.gather(p, next, seen)
		}
	}
	for _, m := range reference.FindAllStringSubmatch(strings.Join(templates, " "), -1) {
		mark, name, operator, rule := m[1], m[2], m[3], m[4]
		if mark == "" && operator == "" {
			follow(name, g.rules[name])
			continue
		}
		if operator == ":" {
			follow(rule, g.rules[rule])
		}
		asked := g.topics[name]
		if asked != nil && !slices.Contains(p.topics, asked) {
			p.topics = append(p.topics, asked)
		}
		if asked != nil && mark == "@" {
			for _, o := range asked.options {
				follow(name+"="+o.key(), o.sentences)
			}
		}
	}
}

func alternatives(text string) []string {
	if strings.TrimSpace(text) == "" {
		return nil
	}
	parts := split(text, '|')
	for i := range parts {
		parts[i] = strings.TrimSpace(parts[i])
	}
	return parts
}

// split cuts at the separators that are outside all brackets.
func split(text string, separator byte) (parts []string) {
	start := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '{', '[':
			i = closing(text, i)
		case separator:
			parts, start = append(parts, text[start:i]), i+1
		}
	}
	return append(parts, text[start:])
}

// closing finds the partner of the bracket at open.
func closing(text string, open int) int {
	for i, depth := open, 0; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth == 0 {
				return i
			}
		}
	}
	panic("the grammar has an unclosed bracket: " + text[open:])
}
