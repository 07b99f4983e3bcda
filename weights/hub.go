package weights

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// hub is the HTTP side of one model on the Hugging Face hub.
type hub struct {
	endpoint   *url.URL
	repository string
	token      string
	transport  *http.Transport
}

// remoteFile is what the hub says of a file before it is downloaded.
type remoteFile struct {
	name, commit string
	// sum is the SHA-256 of a large file, or the Git blob hash of a small one.
	sum  string
	size int64
}

var (
	checksum      = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)
	errNoSuchFile = errors.New("not found")
	// firstRetry is a variable so that tests need not wait.
	firstRetry = 500 * time.Millisecond
)

func newHub(repository string) (*hub, error) {
	address := cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co")
	endpoint, err := url.Parse(strings.TrimRight(address, "/"))
	if err != nil || endpoint.Host == "" || endpoint.Scheme != "https" && endpoint.Scheme != "http" {
		return nil, errors.New("HF_ENDPOINT is not an address such as https://huggingface.co")
	}
	return &hub{endpoint, repository, accessToken(), http.DefaultTransport.(*http.Transport).Clone()}, nil
}

func (h *hub) close() { h.transport.CloseIdleConnections() }

func (h *hub) owns(address *url.URL) bool {
	return address.Scheme == h.endpoint.Scheme && address.Host == h.endpoint.Host
}

// RoundTrip adds the token to requests for the hub itself. Left to net/http, it would follow redirects to
// subdomains and other ports.
func (h *hub) RoundTrip(request *http.Request) (*http.Response, error) {
	if h.token != "" && h.owns(request.URL) {
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", "Bearer "+h.token)
	}
	return h.transport.RoundTrip(request)
}

// request asks for a file from an offset on. It gives a response with a status below 400, or an error that is
// marked as permanent where asking again cannot help.
func (h *hub) request(ctx context.Context, method, revision, file string, offset int64) (*http.Response, error) {
	address := fmt.Sprintf("%s/%s/resolve/%s/%s", h.endpoint, h.repository, url.PathEscape(revision),
		(&url.URL{Path: file}).EscapedPath())
	request, err := http.NewRequestWithContext(ctx, method, address, nil)
	if err != nil {
		return nil, backoff.Permanent(err)
	}
	request.Header.Set("User-Agent", "deg")
	request.Header.Set("Accept-Encoding", "identity") // sizes, ranges and sums refer to the stored bytes
	if offset > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", offset))
	}
	client := http.Client{Transport: h}
	if method == http.MethodHead {
		// A large file's sum and size come with the redirect to its storage.
		client.CheckRedirect = func(next *http.Request, via []*http.Request) error {
			if next.Response.Header.Get("X-Linked-Size") != "" || len(via) >= 10 {
				return http.ErrUseLastResponse
			}
			return nil
		}
	}
	response, err := client.Do(request)
	if err != nil {
		// Unwrapping drops the address, which after a redirect is signed.
		return nil, fmt.Errorf("cannot reach %s (%w); check the network and HF_ENDPOINT, or name a model folder",
			h.endpoint.Host, errors.Unwrap(err))
	}
	if response.StatusCode >= http.StatusBadRequest {
		response.Body.Close()
		return nil, h.refusal(response, revision)
	}
	return response, nil
}

func (h *hub) refusal(response *http.Response, revision string) error {
	said := fmt.Sprintf("%s answered %s", response.Request.URL.Host, response.Status)
	status, code := response.StatusCode, response.Header.Get("X-Error-Code")
	switch {
	case status >= 500 || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout:
		return fmt.Errorf("%s; try again later", said)
	case !h.owns(response.Request.URL):
		return backoff.Permanent(fmt.Errorf("%s; check that the network allows that host, where the hub keeps large files", said))
	case code == "RevisionNotFound":
		return backoff.Permanent(fmt.Errorf("%s: there is no revision %q; name a branch, tag or commit of the model", said, revision))
	case code == "GatedRepo":
		return backoff.Permanent(fmt.Errorf("%s: the model is gated; ask for access at %s/%s and set HF_TOKEN",
			said, h.endpoint.Redacted(), h.repository))
	case status == http.StatusNotFound && code != "RepoNotFound":
		return backoff.Permanent(fmt.Errorf("%w (%s); check the model's name and revision", errNoSuchFile, said))
	case h.token == "":
		return backoff.Permanent(fmt.Errorf("%s; check the model's name, set HF_TOKEN if it is private, "+
			"or name another model or a folder", said))
	}
	return backoff.Permanent(fmt.Errorf("%s; check the model's name and that the token (HF_TOKEN) is valid and may read it, "+
		"or name another model or a folder", said))
}

func (h *hub) stat(ctx context.Context, revision, name string) (remoteFile, error) {
	return retry(ctx, func() (remoteFile, error) {
		ctx, cancel := context.WithTimeout(ctx, timeoutIn("HF_HUB_ETAG_TIMEOUT"))
		defer cancel()
		response, err := h.request(ctx, http.MethodHead, revision, name, 0)
		if err != nil {
			return remoteFile{}, err
		}
		response.Body.Close()
		header := response.Header
		tag := cmp.Or(header.Get("X-Linked-Etag"), header.Get("ETag"))
		file := remoteFile{name: name, commit: header.Get("X-Repo-Commit"), sum: strings.Trim(strings.TrimPrefix(tag, "W/"), `"`)}
		file.size, err = strconv.ParseInt(cmp.Or(header.Get("X-Linked-Size"), header.Get("Content-Length")), 10, 64)
		if err != nil || file.size < 0 || !checksum.MatchString(file.sum) || !commitHash.MatchString(file.commit) {
			return remoteFile{}, backoff.Permanent(fmt.Errorf("%s gave no commit, size or checksum; "+
				"check that HF_ENDPOINT is a Hugging Face hub and that no proxy rewrites its headers", h.endpoint.Host))
		}
		return file, nil
	})
}

func retry[T any](ctx context.Context, attempt func() (T, error)) (T, error) {
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval = firstRetry
	return backoff.Retry(ctx, attempt, backoff.WithBackOff(pauses), backoff.WithMaxTries(5), backoff.WithMaxElapsedTime(0))
}
