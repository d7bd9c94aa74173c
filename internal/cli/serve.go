package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/outage"
	"github.com/weir/weir/internal/suggest"
	"github.com/weir/weir/internal/telemetry"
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
	// name is one of serviceNames, or empty for all of them.
	name string
	open func(context.Context) (*drivers, error)
	site site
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
	listen := command.Flags().String("listen", "", "the `address` of the API, health checks and metrics (default $WEIR_LISTEN or 127.0.0.1:8080)")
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
	s.name, s.open = name, func(ctx context.Context) (*drivers, error) { return openCluster(ctx, cluster, name != "control") }
	return err
}

func (s *server) runs(service string) bool { return s.name == "" || s.name == service }

func (s *server) serve(ctx context.Context) (err error) {
	if s.runs("control") && s.Token.value() == "" && !control.IsLoopback(s.Listen) {
		return fmt.Errorf("anyone who reaches %s could run workflows; set WEIR_TOKEN or WEIR_TOKEN_FILE, or listen on 127.0.0.1", s.Listen)
	}
	level, err := s.level()
	if err != nil {
		return err
	}
	metrics, flush, err := telemetry.Start(ctx, strings.TrimSuffix("weir-"+s.name, "-"), s.stderr, level)
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", s.Listen)
	if err != nil {
		return err
	}
	slog.InfoContext(ctx, "listening", "address", listener.Addr().String())
	web := &http.Server{Handler: s.site.handler(metrics), ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 5 * time.Minute}
	go func() { _ = web.Serve(listener) }() // it ends only by Shutdown

	err = s.work(ctx)
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
	defer cancel()
	if lost := errors.Join(web.Shutdown(closing), flush(closing)); lost != nil {
		slog.WarnContext(ctx, "requests or spans were cut off", "error", lost)
	}
	return err
}

// work runs the services from when their servers are there until ctx ends.
func (s *server) work(ctx context.Context) error {
	var d *drivers
	err := outage.Outlast(ctx, func() (err error) {
		d, err = s.open(ctx)
		return err
	}, func(err error) { s.site.report(ctx, err) })
	if err != nil && ctx.Err() != nil {
		return nil //nolint:nilerr // it was told to stop while it waited
	} else if err != nil {
		return err
	}
	all := s.newServices(d, s.Workers)
	all.processor.Grace = grace
	loops := slices.DeleteFunc(slices.Concat(all.senders(), all.receivers()), func(l loop) bool { return !s.runs(l.service) })
	stop := startLoops(ctx, append(loops, loop{run: all.roster.Tidy}))
	if s.runs("control") {
		s.site.api.Store(new(all.control.Handler(s.Token.value())))
	}
	// After a fault that must stop the work, a drain would be more of that work.
	if err := s.watch(ctx, d); err != nil {
		return err
	}
	s.site.report(ctx, errors.New("the service is stopping"))
	return drain(stop, d)
}

// watch checks the drivers until ctx ends, or they must no longer be used.
func (s *server) watch(ctx context.Context, d *drivers) error {
	for rest := checkInterval / 16; outage.Sleep(ctx, rest) == nil; rest = min(2*rest, checkInterval) {
		limited, cancel := context.WithTimeout(ctx, checkTimeout)
		err := d.check(limited)
		late := limited.Err() != nil
		cancel()
		if err != nil && !late && !outage.Is(err) {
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
