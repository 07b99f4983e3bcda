package server

import (
	"context"
	"errors"
	"net"
	"syscall"
	"time"

	"deg/server/dialect"
)

var errClientLeft = errors.New("the client left")

// whileConnected gives a context that ends when the client leaves. fasthttp gives no sign of that, so the socket is
// looked at now and then; a quick request never pays for a look.
func whileConnected(parent context.Context, conn net.Conn) (context.Context, func()) {
	const interval = 50 * time.Millisecond
	ctx, cancel := context.WithCancelCause(parent)
	first := time.AfterFunc(interval, func() {
		for !hasLeft(conn) {
			select {
			case <-ctx.Done():
				return
			case <-time.After(interval):
			}
		}
		cancel(errClientLeft)
	})
	return ctx, func() {
		first.Stop()
		cancel(nil)
	}
}

func hasLeft(conn net.Conn) (left bool) {
	socket, err := conn.(syscall.Conn).SyscallConn()
	if err == nil {
		err = socket.Control(func(descriptor uintptr) {
			var next [1]byte
			count, _, err := syscall.Recvfrom(int(descriptor), next[:], syscall.MSG_PEEK|syscall.MSG_DONTWAIT)
			left = count == 0 && err == nil || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.ETIMEDOUT)
		})
	}
	return left || err != nil
}

// stopped says why a request's context ended.
func stopped(ctx context.Context) *dialect.Fault {
	if errors.Is(context.Cause(ctx), errClientLeft) {
		return dialect.Refusal(dialect.ClientLeft, "the client closed its side of the connection, so its work was dropped")
	}
	return dialect.Refusal(dialect.Unavailable, "the server is shutting down")
}
