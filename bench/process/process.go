package process

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"
)

// Server is a running program that takes --host and --port, and answers GET /health.
type Server struct {
	URL     string
	Command *exec.Cmd
	exited  chan struct{}
}

// Start runs a server on a free port and waits until it is healthy.
func Start(ctx context.Context, program string, arguments ...string) (*Server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	port := strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	listener.Close()
	// In a file, a server's log costs this process nothing.
	log, err := os.CreateTemp("", "deg-bench-log")
	if err != nil {
		return nil, err
	}
	defer os.Remove(log.Name())
	defer log.Close()
	s := &Server{URL: "http://127.0.0.1:" + port, exited: make(chan struct{})}
	s.Command = exec.CommandContext(ctx, program, append(arguments, "--host", "127.0.0.1", "--port", port)...)
	s.Command.Stderr = log
	if err := s.Command.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = s.Command.Wait() // the log says more than the status
		close(s.exited)
	}()
	for {
		select {
		case <-s.exited:
			logged, _ := os.ReadFile(log.Name())
			return nil, fmt.Errorf("%s ended before it was healthy:\n%s", program, bytes.TrimSpace(logged))
		case <-time.After(10 * time.Millisecond):
		}
		if response, err := http.Get(s.URL + "/health"); err == nil {
			if response.Body.Close(); response.StatusCode == http.StatusOK {
				return s, nil
			}
		}
	}
}

// Stop ends the server at once.
func (s *Server) Stop() {
	_ = s.Command.Process.Kill() // it may have ended already
	<-s.exited
}

// PeakMegabytes is a running process's peak resident memory. The peak that wait4 reports would include its parent's,
// from before the exec.
func PeakMegabytes(pid int) (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, err
	}
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes float64
	_, err = fmt.Sscan(peak, &kibibytes)
	return kibibytes * 1024 / 1e6, err
}
