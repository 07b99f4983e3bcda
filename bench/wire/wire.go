package wire

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

const (
	longestReply = 64 << 20
	longestPause = 10 * time.Minute
)

// ParseURL reads a server's address. Its error does not repeat the address, which could hold a secret.
func ParseURL(address string) (*url.URL, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, errors.New("a server's URL must start with http:// or https:// and a host, as in http://127.0.0.1:8790")
	}
	return parsed, nil
}

// Root takes any /v1 off a server's address.
func Root(address string) string { return strings.TrimSuffix(strings.TrimSuffix(address, "/"), "/v1") }

// Client keeps its connections alive, and is safe for concurrent use.
type Client struct {
	key  string
	http *http.Client
}

// NewClient takes a key to send as a bearer token, and a timeout for one exchange. Either may be zero, for none.
func NewClient(key string, timeout time.Duration) *Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = 0, 1<<14
	return over(transport, key, timeout)
}

// With gives a client that shares this one's connections.
func (c *Client) With(key string, timeout time.Duration) *Client {
	return over(c.http.Transport, key, timeout)
}

func over(transport http.RoundTripper, key string, timeout time.Duration) *Client {
	return &Client{strings.TrimSpace(key), &http.Client{
		Transport: transport, Timeout: timeout,
		// Texts and keys go only where the user sent them.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// Response is a reply of any status.
type Response struct {
	Status int
	Body   []byte
	// RetryAfter is the pause that the server asked for, or 0.
	RetryAfter time.Duration
}

// Post makes one exchange. Its error is for a reply that did not come whole.
func (c *Client) Post(ctx context.Context, address string, body []byte) (Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return Response{}, withoutURL(err)
	}
	if request.Header.Set("Content-Type", "application/json"); c.key != "" {
		request.Header.Set("Authorization", "Bearer "+c.key)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return Response{}, withoutURL(err)
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, longestReply))
	return Response{response.StatusCode, reply, retryAfter(response.Header.Get("Retry-After"))}, err
}

// WithoutKey is for quoting a server, since some repeat a key that they refuse.
func (c *Client) WithoutKey(text string) string {
	if c.key == "" {
		return text
	}
	return strings.ReplaceAll(text, c.key, "[key]")
}

// Unreached reports whether Post failed for want of a connection.
func Unreached(err error) bool {
	failure, ok := errors.AsType[*net.OpError](err)
	return ok && failure.Op == "dial"
}

func withoutURL(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}

func retryAfter(header string) time.Duration {
	seconds, _ := strconv.ParseFloat(header, 64) // what is neither seconds nor a date asks for no pause
	if date, err := http.ParseTime(header); err == nil {
		seconds = time.Until(date).Seconds()
	}
	if !(seconds > 0) {
		return 0
	}
	return time.Duration(min(seconds, longestPause.Seconds()) * float64(time.Second))
}
