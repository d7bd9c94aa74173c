package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/config/suggest"
	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/internal/infra/telemetry"
	"github.com/weir/weir/internal/run/status"
	"github.com/weir/weir/services/control"
)

const (
	// grace is how long batches at work may go on after SIGTERM, and drainLimit how long
	// the process may. Both end before the 30 s after which orchestrators kill.
	grace      = 20 * time.Second
	drainLimit = 25 * time.Second

	checkInterval = 2 * time.Second
	checkTimeout  = 5 * time.Second
)

var serviceNames = []string{"collector", "processor", "ecs", "events", "control"}

// server is one process of weir serve.
type server struct {
	*app
	serviceSettings
	// service is one of serviceNames, or empty for all of them.
	service string
	open    func(context.Context) (*drivers, error)
	site    site
}

func (a *app) serveCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "serve [SERVICE]",
		Short: "Run one service of a cluster, or with no name all of them on a data folder",
		Long: "Run one service of a cluster, or with no name all of them on a data folder.\n" +
			"SERVICE is " + strings.Join(serviceNames, ", ") + ". WEIR_* variables say where Kafka, Redis and PostgreSQL are.",
		Args: cobra.MaximumNArgs(1), ValidArgs: serviceNames,
	}
	var data string
	dataFlag(command, &data)
	listen := command.Flags().String("listen", "", "the `address` of the console, the API, health checks and metrics (default $WEIR_LISTEN or 127.0.0.1:8080)")
	command.RunE = action(func(ctx context.Context, args []string) error {
		settings, err := readSettings[serviceSettings]()
		if err != nil {
			return err
		}
		settings.Listen = cmp.Or(*listen, settings.Listen)
		s := &server{app: a, serviceSettings: settings, open: func(ctx context.Context) (*drivers, error) { return openFolder(ctx, data) }}
		if len(args) == 1 {
			err = s.joinCluster(args[0], command.Flags().Changed("data"))
		}
		if err != nil {
			return err
		}
		return s.serve(ctx)
	})
	return command
}

func (s *server) joinCluster(name string, hasData bool) error {
	if !slices.Contains(serviceNames, name) {
		return misuse{fmt.Errorf("unknown service %q%s", name, suggest.Hint(name, serviceNames))}
	}
	if hasData {
		return misuse{errors.New("a service of a cluster has no data folder; leave out --data, or the service's name")}
	}
	cluster, err := readSettings[clusterSettings]()
	s.service, s.open = name, func(ctx context.Context) (*drivers, error) {
		return openDrivers(ctx, func(d *drivers) error { return d.connect(ctx, cluster, name != "control") })
	}
	return err
}

func (s *server) runs(service string) bool { return s.service == "" || s.service == service }

func (s *server) serve(ctx context.Context) (err error) {
	level, err := s.level()
	if err != nil {
		return err
	}
	metrics, flush, err := telemetry.Start(ctx, strings.TrimSuffix("weir-"+s.service, "-"), s.stderr, level)
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", s.Listen)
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
	all := s.newServices(d, s.Workers)
	all.processor.Grace = grace
	loops := slices.DeleteFunc(slices.Concat(all.senders(), all.receivers()), func(l loop) bool { return !s.runs(l.service) })
	instances, staying := s.instancesOf(slices.DeleteFunc(slices.Clone(serviceNames), func(name string) bool { return !s.runs(name) }), d.status)
	loops = append(loops, staying...)
	var api http.Handler
	err = retry.Do(ctx, func() (err error) {
		if api, err = s.prepare(ctx, all); err != nil {
			return err
		}
		for _, instance := range instances {
			err = errors.Join(err, instance.Arrive(ctx, d.status))
		}
		return err
	}, func(err error) { s.site.report(ctx, err) })
	if err != nil {
		return nil, err
	}
	if api != nil {
		s.site.api.Store(&api)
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
		if _, err := all.control.EndAbandoned(ctx); err != nil {
			return nil, err
		}
	}
	if !s.runs("control") {
		return nil, nil
	}
	return guardedAPI(ctx, all.control, s.Listen, s.Token.value())
}

// guardedAPI refuses an address at which strangers would need no credentials.
func guardedAPI(ctx context.Context, service *control.Service, address, token string) (http.Handler, error) {
	if guarded, err := service.HasUsers(ctx); err != nil {
		return nil, err
	} else if !guarded && token == "" && !control.IsLoopback(address) {
		return nil, fmt.Errorf("anyone who reaches %s could run workflows; set WEIR_TOKEN or WEIR_TOKEN_FILE, or listen on 127.0.0.1 until there are users", address)
	}
	return service.Handler(ctx, token)
}

// instancesOf returns this process's instances of some services, and the loops that keep them live.
func (a *app) instancesOf(services []string, statuses status.Store) (instances []status.Instance, staying []loop) {
	for _, service := range services {
		instance := status.Instance{ID: rand.Text(), Service: service, Name: a.name, Started: time.Now().UTC()}
		instances = append(instances, instance)
		staying = append(staying, loop{run: func(ctx context.Context) { instance.Stay(ctx, statuses, a.test) }})
	}
	return instances, staying
}

func (a *app) test(ctx context.Context, connection string) error {
	profile, err := a.system.Connection(connection)
	if err != nil {
		return err
	}
	return testConnection(ctx, profile)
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
