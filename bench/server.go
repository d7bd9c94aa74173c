package main

import (
	"context"
	"errors"
	"net/http"
	"os/exec"
	"time"

	"github.com/weir/weir/deploy/local"
)

// server is weir serve on one machine.
type server struct {
	*exec.Cmd
	url string
}

// serve starts it in dir, and waits until it is ready.
func serve(ctx context.Context, weir, dir string) (*server, error) {
	address, err := local.FreeAddress()
	if err != nil {
		return nil, err
	}
	s := &server{exec.CommandContext(ctx, weir, "serve", "--listen", address), "http://" + address}
	s.Dir = dir
	if err := s.Start(); err != nil {
		return nil, err
	}
	for start := time.Now(); time.Since(start) < time.Minute; time.Sleep(20 * time.Millisecond) {
		if answer, err := http.Get(s.url + "/readyz"); err == nil && answer.Body.Close() == nil && answer.StatusCode == http.StatusOK {
			return s, nil
		}
	}
	s.kill()
	return nil, errors.New("weir serve has not become ready")
}

func (s *server) kill() {
	_ = s.Process.Kill() // it may have ended
	_ = s.Wait()
}
