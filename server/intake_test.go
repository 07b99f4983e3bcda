package server

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
)

func compress(encoding, text string) io.Reader {
	var out bytes.Buffer
	var w io.WriteCloser = gzip.NewWriter(&out)
	if encoding == "zstd" {
		w = must(zstd.NewWriter(&out))
	}
	must(io.WriteString(w, text))
	w.Close()
	return &out
}

func TestBodies(t *testing.T) {
	const limit = 200_000
	s := serve(t, tiny, fmt.Sprint("--max-body-bytes=", limit))
	body := short("/v1/fill", "café")
	padded := func(size int) string { return body + strings.Repeat(" ", size-len(body)) }
	chunked := func(text string) io.Reader { return io.MultiReader(strings.NewReader(text)) }
	want := s.answer("/v1/fill", body).at("")
	for _, c := range []struct {
		name, encoding string
		body           io.Reader
		status         int
	}{
		{"at the limit", "", strings.NewReader(padded(limit)), 200},
		{"over it", "", strings.NewReader(padded(limit + 1)), 413},
		{"far over it", "", strings.NewReader(padded(100 * limit)), 413},
		{"chunked", "", chunked(body), 200},
		{"chunked, filling the quick lane", "", chunked(padded(smallBody)), 200},
		{"chunked at the limit", "identity", chunked(padded(limit)), 200},
		{"chunked over it", "", chunked(padded(limit + 1)), 413},
		{"gzip", "gzip", compress("gzip", padded(limit)), 200},
		{"zstd", "zstd", compress("zstd", padded(limit)), 200},
		{"gzip over it", "gzip", compress("gzip", padded(limit+1)), 413},
		{"zstd over it", "zstd", compress("zstd", padded(100*limit)), 413},
		{"not gzip", "gzip", strings.NewReader(body), 400},
		{"cut zstd", "zstd", io.LimitReader(compress("zstd", body), 20), 400},
		{"unknown", "lzma", strings.NewReader(body), 415},
		{"UTF-8 with a mark", "", strings.NewReader("\ufeff" + body + "\r\n"), 200},
		{"UTF-16", "", strings.NewReader(must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(body))), 200},
	} {
		if got := s.send("POST", "/v1/fill", c.body, "Content-Encoding", c.encoding); got.status != c.status || c.status == 200 && got.at("") != want {
			t.Errorf("%s gave %d %s", c.name, got.status, got.text)
		}
	}
	s.send("POST", "/v1/fill", strings.NewReader(padded(limit)), "Expect", "100-continue").expect(t, 200)
}

// beginRaw sends the start of a request, and gives what waits for its status.
func (r *running) beginRaw(text string) func() int {
	conn := must(net.Dial("tcp", r.listener.Addr().String()))
	r.t.Cleanup(func() { conn.Close() })
	must(io.WriteString(conn, text))
	return func() int {
		reply, err := http.ReadResponse(bufio.NewReader(conn), nil)
		if err != nil {
			r.t.Fatal(err)
		}
		defer reply.Body.Close()
		return reply.StatusCode
	}
}

func partOfABody(length, sent int) string {
	return fmt.Sprintf("POST /v1/fill HTTP/1.1\r\nHost: x\r\nContent-Length: %d\r\n\r\n%s", length, strings.Repeat(" ", sent))
}

func TestBrokenRequests(t *testing.T) {
	s := serve(t, tiny, "--read-timeout=300ms")
	for text, want := range map[string]int{
		"POST /v1/fill HTTP/1.1\r\nHo": 408, partOfABody(100, 10): 408, partOfABody(100_000, 20_000): 408, partOfABody(1<<40, 20_000): 413,
		"hello\r\n\r\n": 400, "POST /v1/fill HTTP/1.1\r\nHost: x\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n": 400,
		"POST /v1/fill HTTP/1.1\r\nHost: x\r\n\r\n": 400, "GET / HTTP/1.1\r\nCookie: " + strings.Repeat("x", 17<<10): 431,
	} {
		if got := s.beginRaw(text)(); got != want {
			t.Errorf("%.70q gave %d, want %d", text, got, want)
		}
	}
}

func TestLargeBodiesAreBoundedAndSpareSmallOnes(t *testing.T) {
	const limit = 100_000
	s := serve(t, tiny, fmt.Sprint("--max-body-bytes=", limit))
	for range 8 {
		if fault := (&ticket{intake: s.intake}).hold(limit); fault != nil {
			t.Fatal(fault)
		}
	}
	large := short("/v1/fill", "x") + strings.Repeat(" ", smallBody)
	s.post("/v1/fill", large).expect(t, 429)
	s.send("POST", "/v1/fill", compress("gzip", large), "Content-Encoding", "gzip").expect(t, 429)
	s.answer("/v1/fill", short("/v1/fill", "x"))
}
