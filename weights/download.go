package weights

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/gofrs/flock"
	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// downloader copies files from the hub into the cache.
type downloader struct {
	hub      *hub
	cache    cache
	progress io.Writer
	// verify has cached files checked against their sums, and replaced if they differ.
	verify bool
}

// snapshot downloads what deg needs of a revision and gives its commit.
func (d *downloader) snapshot(ctx context.Context, revision string) (string, error) {
	commit, err := d.file(ctx, revision, configFile)
	if err != nil {
		return "", err
	}
	// A model that deg cannot run is refused before its gigabytes are fetched.
	dir := d.cache.snapshot(commit)
	if _, err := readConfig(filepath.Join(dir, configFile)); err != nil {
		return "", err
	}
	if _, err := d.file(ctx, commit, tokenizerFile); err != nil {
		return "", err
	}
	if _, err = d.file(ctx, commit, singleFile); errors.Is(err, errNoSuchFile) {
		err = d.shards(ctx, commit)
	}
	if err != nil {
		return "", err
	}
	// The revision moves last, so an interrupted update leaves the older commit in use.
	return commit, d.cache.remember(revision, commit)
}

func (d *downloader) shards(ctx context.Context, commit string) error {
	if _, err := d.file(ctx, commit, indexFile); errors.Is(err, errNoSuchFile) {
		return errNoSafetensors
	} else if err != nil {
		return err
	}
	names, err := shardNames(d.cache.snapshot(commit))
	for i := 0; err == nil && i < len(names); i++ {
		_, err = d.file(ctx, commit, names[i])
	}
	return err
}

// file puts one file into its snapshot and gives the revision's commit.
func (d *downloader) file(ctx context.Context, revision, name string) (string, error) {
	file, err := d.hub.stat(ctx, revision, name)
	if err == nil {
		err = d.store(ctx, file)
	}
	if errors.As(err, new(*fs.PathError)) {
		return "", fmt.Errorf("%s: %w; make room, or set HF_HOME to a folder that can be written", name, err)
	} else if err != nil {
		return "", fmt.Errorf("%s: %w", name, err)
	}
	return file.commit, nil
}

func (d *downloader) store(ctx context.Context, file remoteFile) error {
	blob, lock := d.cache.blob(file.sum), flock.New(d.cache.lock(file.sum), flock.SetPermissions(0o666))
	if err := errors.Join(os.MkdirAll(filepath.Dir(blob), 0o777), os.MkdirAll(filepath.Dir(lock.Path()), 0o777)); err != nil {
		return err
	}
	if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()

	if d.holds(filepath.Join(d.cache.snapshot(file.commit), file.name), file) {
		return nil
	}
	if !d.holds(blob, file) {
		partial := blob + ".incomplete"
		_, err := retry(ctx, func() (struct{}, error) { return struct{}{}, d.complete(ctx, partial, file) })
		if err == nil {
			err = os.Rename(partial, blob)
		}
		if err != nil {
			return err
		}
	}
	return d.cache.link(file.commit, file.name, file.sum)
}

func (d *downloader) holds(path string, file remoteFile) bool {
	info, err := os.Stat(path)
	return err == nil && info.Size() == file.size && (!d.verify || checkSum(path, file) == nil)
}

// complete appends what the partial file lacks, and checks the whole.
func (d *downloader) complete(ctx context.Context, partial string, file remoteFile) error {
	out, err := os.OpenFile(partial, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o666)
	if err != nil {
		return backoff.Permanent(err)
	}
	defer out.Close()
	offset, err := out.Seek(0, io.SeekEnd)
	// A long download may break often: only attempts that gain nothing use up retries.
	for gained := true; gained && offset < file.size; {
		before := offset
		offset, err = d.transfer(ctx, out, offset, file)
		if errors.As(err, new(*fs.PathError)) {
			return backoff.Permanent(err)
		}
		gained = offset > before
	}
	if err == nil {
		err = out.Sync()
	}
	if err != nil {
		return err
	}
	if err := checkSum(partial, file); err != nil {
		return errors.Join(err, os.Remove(partial))
	}
	return nil
}

// transfer appends one response to out, which has offset bytes, and gives its new size.
func (d *downloader) transfer(ctx context.Context, out *os.File, offset int64, file remoteFile) (int64, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	patience := timeoutIn("HF_HUB_DOWNLOAD_TIMEOUT")
	watch := watchdog{patience, time.AfterFunc(patience, func() {
		cancel(fmt.Errorf("no data for %v, the HF_HUB_DOWNLOAD_TIMEOUT", patience))
	})}
	defer watch.timer.Stop()

	response, err := d.hub.request(ctx, http.MethodGet, file.commit, file.name, offset)
	if err != nil {
		return offset, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusPartialContent { // the server starts over
		if err := out.Truncate(0); err != nil {
			return offset, err
		}
		offset = 0
	}
	bar := d.newBar(file, offset)
	defer bar.Exit() //nolint:errcheck // a download does not depend on its progress bar
	copied, err := io.CopyN(io.MultiWriter(out, watch, bar), response.Body, file.size-offset)
	if offset += copied; err != nil {
		return offset, fmt.Errorf("the download stopped at %d of %d bytes and will resume there: %w", offset, file.size, err)
	}
	return offset, nil
}

// watchdog is a writer whose timer fires once nothing has been written for a while.
type watchdog struct {
	patience time.Duration
	timer    *time.Timer
}

func (w watchdog) Write(p []byte) (int, error) {
	w.timer.Reset(w.patience)
	return len(p), nil
}

func (d *downloader) newBar(file remoteFile, offset int64) *progressbar.ProgressBar {
	if d.progress == nil || enabled("HF_HUB_DISABLE_PROGRESS_BARS") {
		return progressbar.DefaultBytesSilent(file.size)
	}
	interval := 10 * time.Second // logs keep every redraw
	if out, ok := d.progress.(*os.File); ok && term.IsTerminal(int(out.Fd())) {
		interval = 100 * time.Millisecond
	}
	bar := progressbar.NewOptions64(file.size, progressbar.OptionSetWriter(d.progress),
		progressbar.OptionSetDescription(file.name), progressbar.OptionShowBytes(true), progressbar.OptionShowCount(),
		progressbar.OptionShowTotalBytes(true), progressbar.OptionSetWidth(20), progressbar.OptionThrottle(interval),
		progressbar.OptionOnCompletion(func() { fmt.Fprintln(d.progress) }))
	_ = bar.Set64(offset) // it fails only past the size
	return bar
}

func checkSum(path string, file remoteFile) error {
	in, err := os.Open(path)
	if err != nil {
		return err
	}
	defer in.Close()
	hash := sha256.New()
	if len(file.sum) == 2*sha1.Size {
		hash = sha1.New()
		fmt.Fprintf(hash, "blob %d\x00", file.size)
	}
	if _, err := io.Copy(hash, in); err != nil {
		return err
	}
	if sum := hex.EncodeToString(hash.Sum(nil)); sum != file.sum {
		return fmt.Errorf("its checksum is %s and should be %s; try again, and check for a proxy that alters downloads", sum, file.sum)
	}
	return nil
}
