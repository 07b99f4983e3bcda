package weights

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
)

// Latest is the default model's name, and LatestRepository what it stands for.
const (
	Latest           = "deg-latest"
	LatestRepository = "Qwen/Qwen3.5-0.8B"
)

// FetchOptions are the settings of Fetch that the HF_* environment variables do not cover.
type FetchOptions struct {
	// Revision is a branch, tag or commit of a hub model. The default is main.
	Revision string
	// Refresh asks the hub what the revision is today even if it is cached, and checks the cached files' sums.
	Refresh bool
	// Progress, unless nil, is told how downloads are going.
	Progress io.Writer
}

// Location is a checkpoint on this machine.
type Location struct {
	Dir string
	// Name is the hub name, or a folder's base name.
	Name string
	// Commit is the hub commit, or a hash of a folder's content.
	Commit string
	// Hub says that the checkpoint came from the hub.
	Hub bool
}

// Base refers to the checkpoint from a tuned model.
func (l Location) Base() Base {
	if l.Hub {
		return Base{l.Name, l.Commit}
	}
	return Base{l.Dir, l.Commit}
}

// FetchBase finds the very checkpoint that a model was tuned on.
func FetchBase(ctx context.Context, base Base, progress io.Writer) (Location, error) {
	if !filepath.IsAbs(base.Model) {
		return Fetch(ctx, base.Model, FetchOptions{Revision: base.Revision, Progress: progress})
	}
	location, err := locateFolder(base.Model)
	if err == nil && location.Commit != base.Revision {
		err = fmt.Errorf("%s holds other weights than the model was tuned on", base.Model)
	}
	if err != nil {
		err = fmt.Errorf("the base model: %w; if it has moved, set base.model in %s", err, manifestFile)
	}
	return location, err
}

// ID names the checkpoint and its version.
func (l Location) ID() string { return fmt.Sprintf("%s@%.12s", l.Name, l.Commit) }

var (
	repositoryName = regexp.MustCompile(`^(\w[\w.-]*/)?\w[\w.-]*$`)
	commitHash     = regexp.MustCompile(`^[0-9a-f]{40}$`)
)

// Fetch finds the checkpoint that a folder or hub name stands for. A hub model is downloaded into the Hugging Face
// cache unless it is there already, in which case the network is not touched.
func Fetch(ctx context.Context, name string, options FetchOptions) (Location, error) {
	name = cmp.Or(name, Latest)
	info, err := os.Stat(name)
	switch {
	case name == Latest:
		name = LatestRepository
	case err == nil && !info.IsDir():
		return Location{}, fmt.Errorf("%s is a file; name the folder that holds %s and the safetensors files", name, configFile)
	case err == nil && options.Revision != "":
		return Location{}, fmt.Errorf("%s is a folder, and only hub models have revisions; leave the revision out", name)
	case err == nil:
		return locateFolder(name)
	case !repositoryName.MatchString(name):
		return Location{}, fmt.Errorf("model %q is neither a folder nor a hub name such as %s", name, LatestRepository)
	}

	revision := cmp.Or(options.Revision, "main")
	if !filepath.IsLocal(revision) {
		return Location{}, fmt.Errorf("revision %q is not a branch, tag or commit", revision)
	}
	cache, err := newCache(name)
	if err != nil {
		return Location{}, err
	}
	offline := enabled("HF_HUB_OFFLINE")
	commit, cached := cache.lookUp(revision)
	if !cached && offline {
		return Location{}, fmt.Errorf("%s (revision %s) is not in %s and HF_HUB_OFFLINE is set; "+
			"unset it, or run `deg pull` where the hub can be reached and copy that cache", name, revision, cache.root)
	}
	if !cached || options.Refresh && !offline {
		hub, err := newHub(name)
		if err != nil {
			return Location{}, err
		}
		defer hub.close()
		d := downloader{hub: hub, cache: cache, progress: options.Progress, verify: options.Refresh}
		if commit, err = d.snapshot(ctx, revision); err != nil {
			return Location{}, fmt.Errorf("downloading %s: %w", name, err)
		}
	}
	return Location{Dir: cache.snapshot(commit), Name: name, Commit: commit, Hub: true}, nil
}

func locateFolder(dir string) (Location, error) {
	checkpoint, err := Open(dir)
	if err != nil {
		return Location{}, err
	}
	defer checkpoint.Close()
	hash, hashErr := checkpoint.fingerprint()
	dir, pathErr := filepath.Abs(dir)
	return Location{Dir: dir, Name: filepath.Base(dir), Commit: hash}, errors.Join(hashErr, pathErr)
}
