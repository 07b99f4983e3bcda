package weights

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

const (
	testModel  = "org/model"
	testCommit = "0123456789abcdef0123456789abcdef01234567"
)

// mockHub answers as the hub does: small files itself, and large ones by a redirect to another host.
type mockHub struct {
	files  map[string]string
	commit string
	// intercept sees each request to either host first, and reports whether it has answered.
	intercept func(w http.ResponseWriter, r *http.Request) bool
	cache     string

	lock     sync.Mutex
	requests []string
}

func newMockHub(t *testing.T) *mockHub {
	h := &mockHub{commit: testCommit, files: map[string]string{configFile: llamaConfig, tokenizerFile: "{}", singleFile: threeTypes}}
	serve := func(host string, handler http.HandlerFunc) string {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			h.lock.Lock()
			h.requests = append(h.requests, strings.Join(strings.Fields(
				fmt.Sprintln(host, r.Method, path.Base(r.URL.Path), r.Header.Get("Range"), r.Header.Get("Authorization"))), " "))
			h.lock.Unlock()
			if h.intercept == nil || !h.intercept(w, r) {
				handler(w, r)
			}
		}))
		t.Cleanup(server.Close)
		return server.URL
	}
	content := func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(h.files[path.Base(r.URL.Path)]))
	}
	storage := serve("storage", content)
	endpoint := serve("hub", func(w http.ResponseWriter, r *http.Request) {
		name := path.Base(r.URL.Path)
		file, found := h.files[name]
		w.Header().Set("X-Repo-Commit", h.commit)
		switch {
		case !found:
			http.NotFound(w, r)
		case strings.HasSuffix(name, ".safetensors"):
			w.Header().Set("X-Linked-Etag", `"`+sha256Of(file)+`"`)
			w.Header().Set("X-Linked-Size", strconv.Itoa(len(file)))
			http.Redirect(w, r, storage+"/"+name, http.StatusFound)
		case !strings.HasPrefix(r.URL.Path, "/api/"):
			http.Redirect(w, r, "/api/resolve-cache/"+name, http.StatusTemporaryRedirect)
		default:
			w.Header().Set("ETag", fmt.Sprintf(`W/"%x"`, sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(file), file))))
			content(w, r)
		}
	})

	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "HF_") || strings.HasPrefix(name, "HUGGING") {
			t.Setenv(name, "")
		}
	}
	home := t.TempDir()
	t.Setenv("HF_HOME", home)
	t.Setenv("HF_ENDPOINT", endpoint+"/")
	h.cache, firstRetry = filepath.Join(home, "hub", "models--org--model"), time.Millisecond
	return h
}

func sha256Of(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

// drain gives the requests since the last call that start with a prefix.
func (h *mockHub) drain(prefix string) []string {
	h.lock.Lock()
	defer h.lock.Unlock()
	requests := slices.DeleteFunc(h.requests, func(request string) bool { return !strings.HasPrefix(request, prefix) })
	h.requests = nil
	return requests
}

func (h *mockHub) fetch(t *testing.T, options FetchOptions) Location {
	t.Helper()
	location, err := Fetch(t.Context(), testModel, options)
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range h.files {
		if got, err := os.ReadFile(filepath.Join(location.Dir, name)); string(got) != want {
			t.Errorf("%s is %q, %v", name, got, err)
		}
	}
	return location
}

func fromStorage(r *http.Request) bool { return r.URL.Path == "/"+singleFile }

func TestDownloadUsesTheStandardCache(t *testing.T) {
	h := newMockHub(t)
	var progress strings.Builder
	location := h.fetch(t, FetchOptions{Progress: &progress})
	if want := filepath.Join(h.cache, "snapshots", testCommit); location.Dir != want || location.ID() != "org/model@0123456789ab" {
		t.Errorf("got %+v", location)
	}
	if link := must(os.Readlink(filepath.Join(location.Dir, singleFile))); link != "../../blobs/"+sha256Of(threeTypes) {
		t.Errorf("the weights link to %s", link)
	}
	if ref := must(os.ReadFile(filepath.Join(h.cache, "refs", "main"))); string(ref) != testCommit {
		t.Errorf("refs/main is %q", ref)
	}
	if !strings.Contains(progress.String(), singleFile+" 100%") {
		t.Errorf("progress was %q", progress.String())
	}

	h.drain("")
	h.fetch(t, FetchOptions{})
	h.fetch(t, FetchOptions{Revision: testCommit})
	t.Setenv("HF_HUB_OFFLINE", "1")
	h.fetch(t, FetchOptions{Refresh: true})
	_, err := Fetch(t.Context(), Latest, FetchOptions{})
	wantError(t, err, "Qwen/Qwen3.5-0.8B (revision main) is not in")
	if requests := h.drain(""); len(requests) > 0 {
		t.Errorf("the network was used: %v", requests)
	}
}

func TestShardsAndRevisions(t *testing.T) {
	h := newMockHub(t)
	delete(h.files, singleFile)
	h.files[indexFile], h.files["1.safetensors"] = `{"weight_map":{"b":"1.safetensors","c":"2.safetensors"}}`, threeTypes
	h.files["2.safetensors"] = safetensors("{}")
	h.intercept = func(_ http.ResponseWriter, r *http.Request) bool {
		if address := r.URL.EscapedPath(); strings.Contains(address, "/pr") && address != "/org/model/resolve/refs%2Fpr%2F1/config.json" {
			t.Errorf("%s was not asked for by commit", address)
		}
		return false
	}
	must(Open(h.fetch(t, FetchOptions{Revision: "refs/pr/1"}).Dir)).Close()
	if !exists(filepath.Join(h.cache, "refs/refs/pr/1")) || exists(filepath.Join(h.cache, "refs/main")) {
		t.Error("the revision was not remembered under its name")
	}
}

func TestRefreshFollowsTheBranchAndRepairsFiles(t *testing.T) {
	h := newMockHub(t)
	weights := filepath.Join(h.fetch(t, FetchOptions{}).Dir, singleFile)
	for _, damage := range []string{threeTypes[:9], strings.ToUpper(threeTypes[:40]) + threeTypes[40:]} {
		must(weights, os.WriteFile(weights, []byte(damage), 0o600))
		h.fetch(t, FetchOptions{Refresh: true})
	}
	h.commit, h.files[tokenizerFile] = strings.Repeat("f", 40), "{ }"
	h.drain("")
	if location := h.fetch(t, FetchOptions{Refresh: true}); location.Commit != h.commit || len(h.drain("storage")) > 0 {
		t.Errorf("got %+v, or unchanged weights were downloaded again", location)
	}
}

func TestTokenGoesToTheHubAlone(t *testing.T) {
	h := newMockHub(t)
	must(h, os.WriteFile(filepath.Join(os.Getenv("HF_HOME"), "token"), []byte("saved\n"), 0o600))
	for _, c := range []struct{ variable, want string }{{"", "Bearer saved"}, {"given", "Bearer given"}} {
		t.Setenv("HF_TOKEN", c.variable)
		t.Setenv("HF_HUB_CACHE", t.TempDir())
		h.fetch(t, FetchOptions{})
		requests := h.drain("")
		for _, request := range requests {
			if strings.HasPrefix(request, "hub") != strings.HasSuffix(request, c.want) {
				t.Errorf("request %q", request)
			}
		}
		if !slices.Contains(requests, "storage GET "+singleFile) {
			t.Errorf("storage was not reached: %v", requests)
		}
	}
}

func TestResume(t *testing.T) {
	// partly sends 20 bytes of what is asked for.
	partly := func(w http.ResponseWriter, r *http.Request) bool {
		offset := 0
		if _, err := fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-", &offset); !fromStorage(r) || len(threeTypes)-offset <= 20 {
			return false
		} else if w.Header().Set("Content-Length", strconv.Itoa(len(threeTypes)-offset)); err == nil {
			w.WriteHeader(http.StatusPartialContent)
		}
		fmt.Fprint(w, threeTypes[offset:offset+20])
		w.(http.Flusher).Flush()
		return true
	}
	for _, c := range []struct {
		name, partial string
		intercept     func(http.ResponseWriter, *http.Request) bool
		wantLast      string
	}{
		{"after an earlier run", threeTypes[:30], nil, " bytes=30-"},
		{"from a wrong start", "wrong", nil, ""},
		{"from too long a file", threeTypes + "more", nil, ""},
		{"after many breaks", "", partly, fmt.Sprintf(" bytes=%d-", (len(threeTypes)-1)/20*20)},
		{"after a stall", "", func(w http.ResponseWriter, r *http.Request) bool {
			stalls := r.Header.Get("Range") == "" && partly(w, r)
			if stalls {
				<-r.Context().Done()
			}
			return stalls
		}, " bytes=20-"},
		{"where ranges are ignored", threeTypes[:30], func(_ http.ResponseWriter, r *http.Request) bool {
			r.Header.Del("Range")
			return false
		}, " bytes=30-"},
	} {
		t.Run(c.name, func(t *testing.T) {
			h := newMockHub(t)
			t.Setenv("HF_HUB_DOWNLOAD_TIMEOUT", "0.5")
			blobs := filepath.Join(h.cache, "blobs")
			h.intercept = must(c.intercept, errors.Join(os.MkdirAll(blobs, 0o700),
				os.WriteFile(filepath.Join(blobs, sha256Of(threeTypes)+".incomplete"), []byte(c.partial), 0o600)))
			h.fetch(t, FetchOptions{})
			if requests := h.drain("storage"); requests[len(requests)-1] != "storage GET "+singleFile+c.wantLast {
				t.Errorf("requests were %v", requests)
			}
		})
	}
}

func TestConcurrentFetchesDownloadOnce(t *testing.T) {
	h := newMockHub(t)
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			if _, err := Fetch(t.Context(), testModel, FetchOptions{}); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	if requests := h.drain("storage"); len(requests) != 1 {
		t.Errorf("requests were %v", requests)
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		status     int
		code, want string
		tries      int
	}{
		{401, "RepoNotFound", "401 Unauthorized; check the model's name, set HF_TOKEN", 1},
		{403, "", "403 Forbidden; check the model's name", 1},
		{403, "GatedRepo", "the model is gated", 1},
		{404, "RevisionNotFound", `there is no revision "main"`, 1},
		{404, "", "downloading org/model: config.json: not found", 1},
		{200, "", "gave no commit, size or checksum", 1},
		{429, "", "try again later", 5},
		{503, "", "try again later", 5},
	} {
		h := newMockHub(t)
		h.intercept = func(w http.ResponseWriter, _ *http.Request) bool {
			w.Header().Set("X-Error-Code", c.code)
			w.WriteHeader(c.status)
			return true
		}
		_, err := Fetch(t.Context(), testModel, FetchOptions{})
		if wantError(t, err, c.want); len(h.drain("")) != c.tries {
			t.Errorf("status %d was not tried %d times", c.status, c.tries)
		}
	}
}

func TestAlteredContentIsNeverKept(t *testing.T) {
	for _, name := range []string{tokenizerFile, singleFile} {
		h := newMockHub(t)
		h.intercept = func(w http.ResponseWriter, r *http.Request) bool {
			altered := r.Method == http.MethodGet && path.Base(r.URL.Path) == name
			if altered {
				fmt.Fprint(w, "?"+h.files[name][1:])
			}
			return altered
		}
		_, err := Fetch(t.Context(), testModel, FetchOptions{})
		wantError(t, err, name+": its checksum is")
		h.intercept = nil
		h.fetch(t, FetchOptions{})
	}
}

func TestUnusableModels(t *testing.T) {
	h := newMockHub(t)
	h.files[configFile] = `{"model_type":"bert"}`
	_, err := Fetch(t.Context(), testModel, FetchOptions{})
	if wantError(t, err, `unknown architecture "bert"`); len(h.drain("storage")) > 0 {
		t.Error("the weights were downloaded")
	}

	h = newMockHub(t)
	delete(h.files, singleFile)
	dir := folder(t, map[string]string{"model.gguf": ""})
	for _, c := range []struct{ name, revision, want string }{
		{testModel, "", "deg reads safetensors only"},
		{testModel, "../x", "is not a branch, tag or commit"},
		{"./no/such", "", "neither a folder nor a hub name"},
		{dir, "v1", "only hub models have revisions"},
		{filepath.Join(dir, "model.gguf"), "", "is a file; name the folder"},
	} {
		_, err := Fetch(t.Context(), c.name, FetchOptions{Revision: c.revision})
		wantError(t, err, c.want)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Fetch(ctx, testModel, FetchOptions{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v after cancelling", err)
	}
}
