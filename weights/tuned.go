package weights

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
)

// TunedVersion is the version of the tuned-model folder that this release writes, and the newest that it reads.
const TunedVersion = 1

// The files of a tuned model. One that has only temperatures has no tunedFile.
const (
	manifestFile = "deg.json"
	tunedFile    = "tuned.safetensors"
)

// Tuned is what training or calibration adds to a checkpoint.
type Tuned struct {
	Manifest
	Arrays map[string]Array
	// Name is the folder's base name, and Hash stands for its content. Reading sets both.
	Name, Hash string
}

// Manifest is a tuned model's deg.json.
type Manifest struct {
	Version int  `json:"version"`
	Base    Base `json:"base"`
	// Format names the prompt format.
	Format string `json:"format"`
	// Temperatures come from calibration and apply to every decision, on top of those that training fitted.
	Temperatures Temperatures `json:"temperatures,omitempty"`
	// General says that there are heads for any schema, and Writer that there is an adapter for generated fields.
	General bool `json:"general,omitempty"`
	Writer  bool `json:"writer,omitempty"`
	// GeneralTemperatures were fitted for the general heads.
	GeneralTemperatures Temperatures `json:"general_temperatures,omitempty"`
	// Schemas lists those that have heads of their own.
	Schemas []Specialty `json:"schemas,omitempty"`
	// Data lists what the model was trained or calibrated on, oldest first.
	Data []Seen `json:"data,omitempty"`
	// Checksum is the SHA-256 of the safetensors file.
	Checksum string `json:"checksum,omitempty"`
}

// Base is the checkpoint under a tuned model.
type Base struct {
	// Model is a hub name or a folder's path, and Revision its Location's Commit. In deg.json a path that starts with
	// ./ or ../ leads from the tuned model's folder.
	Model    string `json:"model"`
	Revision string `json:"revision"`
}

// Specialty is a schema that a model was specialised to.
type Specialty struct {
	// Schema is kept as text, since the order of its keys matters.
	Schema string `json:"schema"`
	// Tokens gives the one token that stands for each field's question.
	Tokens       map[string]int32 `json:"tokens"`
	Temperatures Temperatures     `json:"temperatures,omitempty"`
}

// Seen is one file of labelled data.
type Seen struct {
	File    string `json:"file"`
	SHA256  string `json:"sha256"`
	Records int    `json:"records"`
	// Use is "train" or "calibrate".
	Use string `json:"use"`
}

// Temperatures divide decisions' logits. The first entry that fits a decision applies.
type Temperatures []Temperature

// Temperature serves the decisions of one mode, such as "decide.choice", that have up to so many options.
type Temperature struct {
	Mode string `json:"mode"`
	// MostOptions is 0 where there is no bound.
	MostOptions int     `json:"most_options,omitempty"`
	Value       float64 `json:"value"`
}

// For gives a decision's temperature, which is 1 if no entry fits.
func (t Temperatures) For(mode string, options int) float64 {
	for _, entry := range t {
		if entry.Mode == mode && (entry.MostOptions == 0 || options <= entry.MostOptions) {
			return entry.Value
		}
	}
	return 1
}

// ID names the tuned model and its version.
func (t *Tuned) ID() string { return Location{Name: t.Name, Commit: t.Hash}.ID() }

// FindTuned reads the tuned model that a name stands for, and gives nil if it stands for a plain checkpoint.
func FindTuned(name string) (*Tuned, error) {
	if name == Mini {
		return readMini()
	}
	if !exists(filepath.Join(name, manifestFile)) || name == "" {
		return nil, nil
	}
	dir, err := filepath.Abs(name)
	if err != nil {
		return nil, err
	}
	t, err := readTuned(os.DirFS(dir), filepath.Base(dir))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if strings.HasPrefix(t.Base.Model, "./") || strings.HasPrefix(t.Base.Model, "../") {
		t.Base.Model = filepath.Join(dir, t.Base.Model)
	}
	return t, nil
}

// ReadManifest reads and checks a tuned model's deg.json, without its tensors.
func ReadManifest(folder fs.FS) (m Manifest, err error) {
	text, err := fs.ReadFile(folder, manifestFile)
	if err != nil {
		return m, err
	}
	err = json.Unmarshal(bytes.TrimPrefix(text, []byte("\ufeff")), &m)
	switch {
	case m.Version > TunedVersion:
		return m, fmt.Errorf("%s has format version %d, and this release reads up to %d; upgrade deg", manifestFile, m.Version, TunedVersion)
	case err != nil:
		return m, fmt.Errorf("%s: %w", manifestFile, err)
	case m.Version < 1 || m.Base.Model == "" || m.Base.Revision == "":
		return m, fmt.Errorf("%s needs a version, and a base with its model and revision", manifestFile)
	}
	return m, m.checkTemperatures()
}

func readTuned(folder fs.FS, name string) (*Tuned, error) {
	manifest, err := ReadManifest(folder)
	if err != nil {
		return nil, err
	}
	t := &Tuned{Name: name, Manifest: manifest}
	content := t.Manifest
	content.Base.Model = ""               // moving the base makes no new model
	canonical, _ := json.Marshal(content) // it was JSON a moment ago
	if t.Hash = sha256Hex(canonical); t.Checksum == "" {
		return t, nil
	}
	data, err := fs.ReadFile(folder, tunedFile)
	if err != nil {
		return nil, err
	}
	if sha256Hex(data) != t.Checksum {
		return nil, fmt.Errorf("%s does not match the checksum in %s; copy the whole folder again", tunedFile, manifestFile)
	}
	t.Arrays, err = DecodeArrays(data)
	return t, err
}

func (m *Manifest) allTemperatures() Temperatures {
	all := slices.Concat(m.Temperatures, m.GeneralTemperatures)
	for _, s := range m.Schemas {
		all = append(all, s.Temperatures...)
	}
	return all
}

// Calibrated reports whether any temperature was fitted.
func (m *Manifest) Calibrated() bool { return len(m.allTemperatures()) > 0 }

func (m *Manifest) checkTemperatures() error {
	for _, t := range m.allTemperatures() {
		if !(t.Value > 0) {
			return fmt.Errorf("%s: the temperature of %s must be above 0, not %g", manifestFile, t.Mode, t.Value)
		}
	}
	return nil
}

func sha256Hex(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// CheckTarget reports why a tuned model should not be written to a folder.
func CheckTarget(dir string, overwrite bool) error {
	switch {
	case exists(filepath.Join(dir, configFile)):
		return fmt.Errorf("%s holds a checkpoint; write the tuned model to a folder of its own", dir)
	case exists(filepath.Join(dir, manifestFile)) && !overwrite:
		return fmt.Errorf("%s holds a tuned model already; choose another folder, or pass --overwrite", dir)
	}
	return nil
}

// Write saves the model to a folder, with its arrays in float16. The manifest comes last, and marks it as whole.
func (t *Tuned) Write(dir string) error {
	if err := CheckTarget(dir, true); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	manifest := t.Manifest
	manifest.Version, manifest.Checksum = TunedVersion, ""
	var data []byte
	if len(t.Arrays) > 0 {
		data = EncodeArrays(t.Arrays, "F16")
		manifest.Checksum = sha256Hex(data)
	}
	text, err := json.MarshalIndent(manifest, "", "  ")
	if err != nil {
		return err
	}
	// The folder may hold the model that this one was trained from, so nothing is replaced until both files are safe.
	pending, err := renameio.NewPendingFile(filepath.Join(dir, manifestFile), renameio.WithPermissions(0o644))
	if err != nil {
		return err
	}
	defer pending.Cleanup() //nolint:errcheck // it only removes a temporary file
	if _, err = pending.Write(append(text, '\n')); err == nil {
		err = pending.Sync()
	}
	if err == nil && data != nil {
		err = renameio.WriteFile(filepath.Join(dir, tunedFile), data, 0o644)
	}
	if err != nil {
		return err
	}
	return pending.CloseAtomicallyReplace()
}
