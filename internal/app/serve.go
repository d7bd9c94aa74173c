package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/internal/infra/telemetry/export"
	"github.com/weir/weir/services/control/api"
)

const (
	// grace is how long batches at work may go on after SIGTERM, and drainLimit how long
	// the process may. Both end before the 30 s after which orchestrators kill.
	grace      = 20 * time.Second
	drainLimit = 25 * time.Second

	checkInterval = 2 * time.Second
	checkTimeout  = 5 * time.Second
)

// ServiceNames lists the services.
var ServiceNames = []string{"collector", "processor", "ecs", "events", "control"}

// server is one process of weir serve.
type server struct {
	*App
	serviceSettings
	// service is one of ServiceNames, or empty for all of them.
	service string
	open    func(context.Context) (*drivers, error)
	site    site
}

// ServeOptions says what a server runs, and where.
type ServeOptions struct {
	// Service is the one to run in a cluster. If it is empty, all run on the folder Data.
	Service, Data string
	// Listen overrides $WEIR_LISTEN.
	Listen string
	Log    io.Writer
}

// Serve runs services until ctx ends, and then drains them.
func (a *App) Serve(ctx context.Context, options ServeOptions) error {
	settings, err := readSettings[serviceSettings]()
	if err != nil {
		return err
	}
	settings.Listen = cmp.Or(options.Listen, settings.Listen)
	s := &server{App: a, serviceSettings: settings, service: options.Service}
	s.open = func(ctx context.Context) (*drivers, error) { return openFolder(ctx, options.Data) }
	if s.service != "" {
		cluster, err := readSettings[clusterSettings]()
		if err != nil {
			return err
		}
		s.open = func(ctx context.Context) (*drivers, error) {
			return openDrivers(ctx, func(d *drivers) error { return d.connect(ctx, cluster, s.service != "control") })
		}
	}
	return s.serve(ctx, options.Log)
}

func (s *server) runs(service string) bool { return s.service == "" || s.service == service }

func (s *server) serve(ctx context.Context, log io.Writer) error {
	level, err := s.level()
	if err != nil {
		return err
	}
	metrics, flush, err := export.Start(ctx, strings.TrimSuffix("weir-"+s.service, "-"), log, level)
	if err != nil {
		return err
	}
	listener, err := s.listen(ctx)
	if err != nil {
		return err
	}
	slog.InfoContext(ctx, "listening", "address", listener.Addr().String())
	web := serveHTTP(listener, s.site.handler(metrics))

	err = s.work(ctx)
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
	defer cancel()
	if lost := errors.Join(web.Shutdown(closing), flush(closing)); lost != nil {
		slog.WarnContext(ctx, "requests or spans were cut off", "error", lost)
	}
	return err
}

func serveHTTP(listener net.Listener, handler http.Handler) *http.Server {
	web := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 5 * time.Minute}
	go func() { _ = web.Serve(listener) }() // it ends only when it is shut down
	return web
}

// work runs the services from when their servers are there until ctx ends.
func (s *server) work(ctx context.Context) error {
	var d *drivers
	err := retry.Do(ctx, func() (err error) {
		d, err = s.open(ctx)
		return err
	}, func(err error) { s.site.report(ctx, err) })
	if err != nil && ctx.Err() != nil {
		return nil //nolint:nilerr // it was told to stop while it waited
	} else if err != nil {
		return err
	}
	stop, err := s.start(ctx, d)
	if err != nil {
		return errors.Join(err, d.Close())
	}
	// After a fault that must stop the work, a drain would be more of that work.
	if err := s.watch(ctx, d); err != nil {
		return err
	}
	s.site.report(ctx, errors.New("the service is stopping"))
	return drain(stop, d)
}

func (s *server) start(ctx context.Context, d *drivers) (stop func(), err error) {
	all := s.newServices(d, d.home(), s.Workers)
	all.processor.Grace = grace
	loops := slices.DeleteFunc(slices.Concat(all.senders(), all.receivers()), func(l loop) bool { return !s.runs(l.service) })
	instances, staying := s.instancesOf(slices.DeleteFunc(slices.Clone(ServiceNames), func(name string) bool { return !s.runs(name) }), d.ledger)
	loops = append(loops, staying...)
	var handler http.Handler
	err = retry.Do(ctx, func() (err error) {
		if handler, err = s.prepare(ctx, all); err != nil {
			return err
		}
		for _, instance := range instances {
			err = errors.Join(err, instance.Arrive(ctx, d.ledger))
		}
		return err
	}, func(err error) { s.site.report(ctx, err) })
	if err != nil {
		return nil, err
	}
	if handler != nil {
		s.site.api.Store(&handler)
	}
	return startLoops(ctx, append(loops, loop{run: all.cache.Tidy})), nil
}

// prepare does what comes before the services' work, and returns the API if there is one.
func (s *server) prepare(ctx context.Context, all *services) (http.Handler, error) {
	if s.runs("events") {
		if err := all.events.BeginRules(ctx); err != nil {
			return nil, err
		}
	}
	if s.service == "" {
		if _, err := all.Control.Supervisor.EndAbandoned(ctx); err != nil {
			return nil, err
		}
	}
	if !s.runs("control") {
		return nil, nil
	}
	return s.guardedAPI(ctx, all.Control)
}

// watch checks the drivers until ctx ends, or they must no longer be used.
func (s *server) watch(ctx context.Context, d *drivers) error {
	for rest := checkInterval / 16; retry.Sleep(ctx, rest) == nil; rest = min(2*rest, checkInterval) {
		limited, cancel := context.WithTimeout(ctx, checkTimeout)
		err := d.check(limited)
		late := limited.Err() != nil
		cancel()
		if err != nil && !late && !retry.IsTransient(err) {
			return err
		}
		s.site.report(ctx, err)
	}
	return nil
}

func drain(stop func(), d *drivers) error {
	drained := make(chan error, 1)
	go func() {
		stop()
		drained <- d.Close()
	}()
	select {
	case err := <-drained:
		return err
	case <-time.After(drainLimit):
		return fmt.Errorf("some work had not ended after %s; nothing is lost, and another service will finish it", drainLimit)
	}
}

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
		if handler := s.api.Load(); handler != nil {
			(*handler).ServeHTTP(w, r)
		} else if err := s.whyNotReady(); err != nil {
			api.WriteProblem(w, http.StatusServiceUnavailable, err.Error())
		} else {
			api.WriteProblem(w, http.StatusNotFound, "only the control service has the API")
		}
	})
	return mux
}
