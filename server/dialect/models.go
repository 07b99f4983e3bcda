package dialect

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"deg/engine"
)

// LatestName means the first model, unless another was loaded by that name.
const LatestName = "deg-latest"

// Models says which of an engine's models a name means.
type Models struct {
	loaded []engine.Model
	byName map[string]int
	compat bool
}

// NewModels knows each model by its name, its id and what it was asked for by, which follows loaded. With compat, the
// hosted services' names mean the first.
func NewModels(loaded []engine.Model, askedBy []string, compat bool) (Models, error) {
	m := Models{loaded, map[string]int{}, compat}
	for i, model := range loaded {
		names := []string{model.Name, model.ID}
		if i < len(askedBy) {
			names = append(names, askedBy[i])
		}
		for _, name := range names {
			if other, taken := m.byName[name]; taken && other != i {
				return m, fmt.Errorf("%s and %s both go by the name %s; rename a folder", loaded[other].ID, model.ID, name)
			}
			m.byName[name] = i
		}
	}
	return m, nil
}

// Find gives the index of the model that a name means.
func (m Models) Find(name string) (index int, found bool) {
	if index, found = m.byName[name]; found || name == "" || name == LatestName {
		return index, true
	}
	name = path.Base(name) // routers put the maker in front
	if !m.compat || name != "gpt-6-luna" && !strings.HasPrefix(name, "jev-") && !strings.HasPrefix(name, "clef") {
		return 0, false
	}
	// A model of the user's own may be named like a hosted one, and the first must not answer for it.
	name, _, _ = strings.Cut(name, "@")
	return max(0, slices.IndexFunc(m.loaded, func(model engine.Model) bool { return path.Base(model.Name) == name })), true
}

// read gives the model that a request names.
func (m Models) read(n node) int {
	name := n.optionalText()
	index, found := m.Find(name)
	if !found {
		names := []string{LatestName}
		for i := 0; len(m.loaded) > 1 && i < len(m.loaded); i++ {
			names = append(names, m.loaded[i].Name)
		}
		n.fail(UnknownModel, "the model %s is not served here; use %s, or leave it out", brief(name), strings.Join(names, " or "))
	}
	return index
}
