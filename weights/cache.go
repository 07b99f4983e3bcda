package weights

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strings"
)

// cache is one model's part of the Hugging Face cache, laid out as the Python client has it so that they share
// downloads: blobs/SUM holds content, snapshots/COMMIT/FILE links to a blob, and refs/REVISION holds a commit.
type cache struct{ root, folder string }

func newCache(repository string) (cache, error) {
	root, err := cacheRoot()
	return cache{root, "models--" + strings.ReplaceAll(repository, "/", "--")}, err
}

func (c cache) snapshot(commit string) string {
	return filepath.Join(c.root, c.folder, "snapshots", commit)
}
func (c cache) ref(revision string) string { return filepath.Join(c.root, c.folder, "refs", revision) }
func (c cache) blob(sum string) string     { return filepath.Join(c.root, c.folder, "blobs", sum) }
func (c cache) lock(sum string) string     { return filepath.Join(c.root, ".locks", c.folder, sum+".lock") }

// lookUp gives a revision's commit if every file that deg needs of it is there.
func (c cache) lookUp(revision string) (commit string, complete bool) {
	commit = revision
	if !commitHash.MatchString(revision) {
		text, _ := os.ReadFile(c.ref(revision)) // an unreadable one is as good as none
		if commit = strings.TrimSpace(string(text)); !commitHash.MatchString(commit) {
			return "", false
		}
	}
	files, err := shardNames(c.snapshot(commit))
	complete = err == nil
	for _, file := range append(files, configFile, tokenizerFile) {
		complete = complete && exists(filepath.Join(c.snapshot(commit), file))
	}
	return commit, complete
}

// link makes a blob appear in a snapshot.
func (c cache) link(commit, file, sum string) error {
	path := filepath.Join(c.snapshot(commit), file)
	target, err := filepath.Rel(filepath.Dir(path), c.blob(sum))
	if err != nil {
		return err
	}
	return replace(path, func(temporary string) error {
		if err := os.Symlink(target, temporary); err == nil {
			return nil
		}
		// Some network and container mounts have no symbolic links. The Python client moves the blob there too.
		return os.Rename(c.blob(sum), temporary)
	})
}

func (c cache) remember(revision, commit string) error {
	if revision == commit {
		return nil
	}
	return replace(c.ref(revision), func(temporary string) error { return os.WriteFile(temporary, []byte(commit), 0o666) })
}

// replace puts what create makes at path, so that other processes see the old entry or the whole new one.
func replace(path string, create func(temporary string) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	temporary := path + "." + rand.Text()
	if err := create(temporary); err != nil {
		return err
	}
	if err := os.Rename(temporary, path); err != nil {
		return errors.Join(err, os.Remove(temporary))
	}
	return nil
}
