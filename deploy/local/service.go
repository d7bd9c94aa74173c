package local

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"
)

// Service is one process of one of weir's [Services].
type Service struct {
	*Process
	// URL is where it answers /healthz, /readyz and /metrics.
	Name, URL string
}

// Get returns the body at a path, and an error unless the status is 200.
func (s *Service) Get(ctx context.Context, path string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.URL+path, nil)
	if err != nil {
		return "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s of %s: %s: %s", path, s.Name, response.Status, body)
	}
	return string(body), err
}

// AwaitReady waits until /readyz says that the service can work.
func (s *Service) AwaitReady(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, hangTimeout)
	defer cancel()
	for ; ; time.Sleep(100 * time.Millisecond) {
		_, err := s.Get(ctx, "/readyz")
		if err == nil {
			return nil
		}
		if !s.Running() || ctx.Err() != nil {
			return fmt.Errorf("%s did not become ready: %w\n%s", s.Name, err, s.LogTail(10))
		}
	}
}
