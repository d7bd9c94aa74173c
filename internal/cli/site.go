package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync/atomic"

	"github.com/weir/weir/services/control"
)

// site is what a service answers over HTTP, from before it can work.
type site struct {
	// fault is why the service cannot work now. It is unset until the first check.
	fault atomic.Pointer[error]
	api   atomic.Pointer[http.Handler]
}

// report sets the fault, which may be nil, and logs it if it is news.
func (s *site) report(ctx context.Context, fault error) {
	switch before := s.fault.Swap(&fault); {
	case before != nil && fmt.Sprint(*before) == fmt.Sprint(fault):
	case fault == nil:
		slog.InfoContext(ctx, "ready")
	default:
		slog.WarnContext(ctx, "not ready", "cause", fault)
	}
}

func (s *site) whyNotReady() error {
	if fault := s.fault.Load(); fault != nil {
		return *fault
	}
	return errors.New("the service is starting")
}

func (s *site) handler(metrics http.Handler) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", metrics)
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if err := s.whyNotReady(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ready")
	})
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		if api := s.api.Load(); api != nil {
			(*api).ServeHTTP(w, r)
		} else if err := s.whyNotReady(); err != nil {
			control.WriteProblem(w, http.StatusServiceUnavailable, err.Error())
		} else {
			control.WriteProblem(w, http.StatusNotFound, "only the control service has the API")
		}
	})
	return mux
}
