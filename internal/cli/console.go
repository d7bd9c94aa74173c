package cli

import (
	"context"
	"fmt"
	"net"

	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/store"
)

// openConsole serves the console beside a run that watches, and carries out the replays that
// are asked for there. What an earlier weir serve has left in the data folder stays as it is.
func (a *app) openConsole(ctx context.Context, m *machine, watched *run.Run, address string) (closeConsole func(), err error) {
	settings, err := readSettings[serviceSettings]()
	if err != nil {
		return nil, err
	}
	m.control.OnlyReplays = true
	api, err := guardedAPI(ctx, m.control, address, settings.Token.value())
	if err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("cannot serve the console: %w; choose another address with --listen", err)
	}
	replay := func(ctx context.Context) {
		isNew := func(r store.Run) bool { return r.ID > watched.ID }
		m.cache.Serve(ctx, m.ecs.Bus, "ecs", isNew, func(r *run.Run) run.Worker { return m.ecs.Begin(r) })
	}
	_, staying := a.instancesOf(serviceNames, m.control.Status)
	stop := startLoops(ctx, append([]loop{{run: m.control.Supervise}, {run: replay}, {run: m.cache.Tidy}}, staying...))
	web := serveHTTP(listener, api)
	fmt.Fprintf(a.stderr, "The console is at http://%s\n", listener.Addr())
	return func() {
		_ = web.Close() // a page that is cut off says so
		stop()
	}, nil
}
