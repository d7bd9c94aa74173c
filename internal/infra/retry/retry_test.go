package retry_test

import (
	"context"
	"errors"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/internal/infra/retry"
)

func TestEachLoopEndsInItsOwnTimeWithTheLastError(t *testing.T) {
	down, wrong := retry.Transient(errors.New("down")), errors.New("wrong")
	do := func(ctx context.Context, try func() error) error { return retry.Do(ctx, try, func(error) {}) }
	every := func(ctx context.Context, try func() error) error { return retry.Every(ctx, 3*time.Second, try) }
	const deadline = 20 * time.Second
	for name, c := range map[string]struct {
		loop  func(context.Context, func() error) error
		err   error
		tries int
		takes time.Duration
	}{
		"Do goes on until the context ends":        {do, down, 8, deadline},
		"Do waits out a full disk":                 {do, syscall.ENOSPC, 8, deadline},
		"Do leaves other errors alone":             {do, wrong, 1, 0},
		"Briefly gives up":                         {retry.Briefly, down, 5, 3750 * time.Millisecond},
		"Briefly leaves a full disk to its caller": {retry.Briefly, syscall.ENOSPC, 1, 0},
		"Every keeps its pace":                     {every, down, 7, deadline},
		"Every ends at a success":                  {every, nil, 1, 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), deadline)
				defer cancel()
				start, tries := time.Now(), 0
				err := c.loop(ctx, func() error {
					tries++
					return c.err
				})
				if !errors.Is(err, c.err) || tries != c.tries || time.Since(start) != c.takes {
					t.Errorf("got %v after %d tries and %v", err, tries, time.Since(start))
				}
			})
		})
	}
}
