package weights

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// The files of a checkpoint. The weights are in singleFile, or in the files that indexFile names.
const (
	configFile    = "config.json"
	tokenizerFile = "tokenizer.json"
	singleFile    = "model.safetensors"
	indexFile     = "model.safetensors.index.json"
)

// Checkpoint is an open model folder. Its tensors can be read until it is closed.
type Checkpoint struct {
	Dir    string
	Config Config

	tensors map[string]*Tensor
	files   []*os.File
}

// Open reads a folder's configuration and the headers of its safetensors files.
func Open(dir string) (*Checkpoint, error) {
	config, err := readConfig(filepath.Join(dir, configFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s has no %s; name a folder that holds a model in the Hugging Face layout", dir, configFile)
	} else if err != nil {
		return nil, err
	}
	shards, err := shardNames(dir)
	if err != nil {
		return nil, err
	}
	c := &Checkpoint{Dir: dir, Config: config, tensors: map[string]*Tensor{}}
	for _, shard := range shards {
		if err := c.openShard(filepath.Join(dir, shard)); err != nil {
			c.Close()
			return nil, err
		}
	}
	return c, nil
}

func shardNames(dir string) ([]string, error) {
	if exists(filepath.Join(dir, singleFile)) {
		return []string{singleFile}, nil
	}
	path := filepath.Join(dir, indexFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: %w", dir, errNoSafetensors)
	} else if err != nil {
		return nil, err
	}
	var index struct {
		Files map[string]string `json:"weight_map"`
	}
	if err := json.Unmarshal(data, &index); err != nil || len(index.Files) == 0 {
		return nil, fmt.Errorf("%s has no valid weight_map; %s", path, downloadAgain)
	}
	names := slices.Compact(slices.Sorted(maps.Values(index.Files)))
	for _, name := range names {
		if !filepath.IsLocal(name) {
			return nil, fmt.Errorf("%s names %q, which is outside the model's folder", path, name)
		}
	}
	return names, nil
}

var errNoSafetensors = errors.New("there is neither " + singleFile + " nor " + indexFile +
	"; deg reads safetensors only, so choose or convert to a checkpoint in that format")

func (c *Checkpoint) openShard(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return fmt.Errorf("%w; download the model again", err)
	}
	c.files = append(c.files, file)
	info, err := file.Stat()
	if err != nil {
		return err
	}
	tensors, err := parseHeader(file, info.Size())
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	maps.Copy(c.tensors, tensors)
	return nil
}

// Tensor finds a tensor by its name within the text model, such as "norm.weight" or "lm_head.weight". The same
// name gives the same pointer.
func (c *Checkpoint) Tensor(name string) (*Tensor, error) {
	for _, prefix := range []string{"model.language_model.", "model.", ""} {
		t, found := c.tensors[prefix+name]
		if !found {
			continue
		}
		if _, known := valueBytes[t.dtype]; !known {
			return nil, fmt.Errorf("%s: tensor %s is %s; choose a checkpoint in BF16, F16 or F32", c.Dir, t.name, t.dtype)
		}
		return t, nil
	}
	return nil, fmt.Errorf("%s has no tensor %s, which its %s calls for", c.Dir, name, configFile)
}

// TokenizerPath is where the checkpoint's tokenizer.json is.
func (c *Checkpoint) TokenizerPath() string { return filepath.Join(c.Dir, tokenizerFile) }

// Close closes the checkpoint's files.
func (c *Checkpoint) Close() {
	for _, file := range c.files {
		file.Close()
	}
}

// fingerprint hashes the configuration and a sample of each tensor. Training changes nearly every value of a
// tensor that it touches, so this tells checkpoints apart without reading gigabytes.
func (c *Checkpoint) fingerprint() (string, error) {
	config, err := os.ReadFile(filepath.Join(c.Dir, configFile))
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	hash.Write(config)
	var buffer [512]byte
	for _, name := range slices.Sorted(maps.Keys(c.tensors)) {
		t := c.tensors[name]
		sample := buffer[:min(int64(len(buffer)), t.bytes)]
		if _, err := t.file.ReadAt(sample, t.offset+(t.bytes-int64(len(sample)))/2); err != nil {
			return "", fmt.Errorf("reading tensor %s: %w", name, err)
		}
		fmt.Fprintf(hash, "%s %s %v %x\n", name, t.dtype, t.Dims, sample)
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
