package server

import (
	"context"
	"errors"
	"io"
	"net"
	"runtime"
	"strings"
	"time"

	"github.com/valyala/fasthttp"
	"golang.org/x/sync/semaphore"

	"deg/server/dialect"
)

// smallBody is the largest body of the quick lane.
const smallBody = 64 << 10

// intake bounds what comes before a request's cost is known: holding its body, decoding it, compiling and tokenizing.
// Large bodies have a lane of their own, so that they hold up no small one.
type intake struct{ small, large lane }

type lane struct {
	// bytes counts the bodies that are arriving, waiting or being worked on, and workers the last of those.
	bytes, workers *semaphore.Weighted
}

func newIntake(maxBody int) *intake {
	const smallBytes, largeBodies = 32 << 20, 8
	processors := int64(runtime.GOMAXPROCS(0))
	return &intake{
		small: lane{semaphore.NewWeighted(smallBytes), semaphore.NewWeighted(2 * processors)},
		large: lane{semaphore.NewWeighted(largeBodies * int64(maxBody+1)), semaphore.NewWeighted(max(1, processors/4))},
	}
}

// ticket is one request's place in the intake.
type ticket struct {
	*intake
	lane    *lane
	bytes   int64
	working bool
}

// hold sets memory aside for a body of this size, in place of what the ticket had.
func (t *ticket) hold(size int) *dialect.Fault {
	t.leave()
	lane := &t.small
	if size > smallBody {
		lane = &t.large
	}
	if !lane.bytes.TryAcquire(int64(size)) {
		return dialect.Refusal(dialect.Overloaded, "the server is reading too many requests; try again shortly")
	}
	t.lane, t.bytes = lane, int64(size)
	return nil
}

// work waits for a turn to use the processor.
func (t *ticket) work(ctx context.Context) *dialect.Fault {
	if !t.working && t.lane.workers.Acquire(ctx, 1) != nil {
		return stopped(ctx)
	}
	t.working = true
	return nil
}

func (t *ticket) leave() {
	if t.working {
		t.lane.workers.Release(1)
	}
	if t.lane != nil {
		t.lane.bytes.Release(t.bytes)
	}
	t.lane, t.working = nil, false
}

func (s *Server) tooLarge() *dialect.Fault {
	return dialect.Refusal(dialect.OverLimit, "the body is over the limit of %d bytes, counted after decompression", s.config.MaxBodyBytes)
}

func (s *Server) readFault(err error) *dialect.Fault {
	if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
		return dialect.Refusal(dialect.Timeout, "the request did not arrive within %v", s.config.ReadTimeout)
	}
	return dialect.Refusal(dialect.BadRequest, "the request is cut short, or is not HTTP/1.1")
}

// receive reads a body as it was sent. One of unknown length counts as small until it proves not to be.
func (s *Server) receive(x *exchange, t *ticket) ([]byte, *dialect.Fault) {
	limit, length, stream := int(s.config.MaxBodyBytes), x.Request.Header.ContentLength(), x.RequestBodyStream()
	if strings.HasPrefix(strings.ToLower(string(x.Request.Header.ContentType())), "multipart/") {
		return nil, dialect.NoImages()
	}
	if length > limit {
		return nil, s.tooLarge()
	}
	sizes := []int{length}
	if length < 0 {
		sizes = []int{min(smallBody, limit+1), limit + 1}
	}
	var body []byte
	for _, size := range sizes {
		if fault := t.hold(size); fault != nil || stream == nil {
			return nil, fault
		}
		var err error
		if length >= 0 && length <= smallBody {
			body = make([]byte, length)
			_, err = io.ReadFull(stream, body)
		} else {
			var more []byte
			more, err = io.ReadAll(io.LimitReader(stream, int64(size-len(body))))
			body = append(body, more...)
		}
		if err != nil || len(body) < length {
			return nil, s.readFault(err)
		}
		if length >= 0 || len(body) < size {
			x.bodyRead = true
			return body, nil
		}
	}
	return nil, s.tooLarge()
}

// decode undoes a body's Content-Encoding, and leaves the ticket with a turn in the lane that suits the result.
func (s *Server) decode(ctx context.Context, x *exchange, t *ticket, body []byte) ([]byte, *dialect.Fault) {
	encoding := string(x.Request.Header.ContentEncoding())
	if fault := t.work(ctx); fault != nil || encoding == "" || strings.EqualFold(encoding, "identity") {
		return body, fault
	}
	var encoded fasthttp.Request
	encoded.Header.SetContentEncoding(encoding)
	encoded.SetBodyRaw(body)
	body, err := encoded.BodyUncompressedWithLimit(int(s.config.MaxBodyBytes))
	switch {
	case errors.Is(err, fasthttp.ErrContentEncodingUnsupported):
		return nil, dialect.Refusal(dialect.BadEncoding, "Content-Encoding must be gzip, zstd, deflate or br")
	case errors.Is(err, fasthttp.ErrBodyTooLarge):
		return nil, s.tooLarge()
	case err != nil:
		return nil, dialect.Refusal(dialect.BadRequest, "the body is not valid %s data: %v", encoding, err)
	case len(body) <= smallBody:
		return body, nil
	}
	if fault := t.hold(len(body)); fault != nil {
		return nil, fault
	}
	return body, t.work(ctx)
}

// closeIfUnread ends a connection whose large body was refused. It replies first and then takes what is still
// coming, since closing on unread data would reset the connection before most clients have seen the reply.
func (x *exchange) closeIfUnread() {
	if length := x.Request.Header.ContentLength(); x.bodyRead || length != -1 && length <= smallBody {
		return
	}
	x.SetConnectionClose()
	reply := x.Response.String()
	x.HijackSetNoResponse(true)
	x.Hijack(func(c net.Conn) {
		const linger = 5 * time.Second
		if c.SetDeadline(time.Now().Add(linger)) == nil {
			_, _ = io.WriteString(c, reply) // either can fail only because the client has gone
			_, _ = io.Copy(io.Discard, c)
		}
	})
}
