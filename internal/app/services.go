package app

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net"
	"net/http"
	"os"
	"runtime"
	"sync"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/run/owner"
	"github.com/weir/weir/internal/run/status"
	"github.com/weir/weir/pkg/client"
	"github.com/weir/weir/services/collector"
	"github.com/weir/weir/services/control"
	"github.com/weir/weir/services/control/api"
	"github.com/weir/weir/services/ecs"
	"github.com/weir/weir/services/events"
	"github.com/weir/weir/services/processor"
)

// clusterInFlight is how many batches a collector has under way for processors elsewhere.
const clusterInFlight = 16

// services is weir's five services over one set of drivers. None runs until it is started.
type services struct {
	cache     *run.Cache
	Control   *control.Service
	collector *collector.Service
	processor *processor.Service
	ecs       *ecs.Service
	events    *events.Service
}

// cores is how many the process may use.
var cores = runtime.GOMAXPROCS(0)

// newServices takes 0 workers to mean as many as suit the machine.
func (a *App) newServices(d *drivers, home *owner.Home, workers int) *services {
	// One batch more than there are cores keeps them busy while another waits for the disk.
	local := cores + 1
	inFlight := local
	if d.distributed {
		inFlight = clusterInFlight
	}
	a.entries = d.store
	cache := &run.Cache{Store: d.store, Ledger: d.ledger, State: d.ledger, Status: d.ledger, Bus: d.bus, Catalog: a.Catalog, System: a.System, Name: a.name, PrivateFolder: d.private}
	unwatched := func(int64) {}
	return &services{
		cache: cache,
		Control: control.New(control.Config{
			Store: d.store, Ledger: d.ledger, State: d.ledger, Status: d.ledger, Cache: cache, Home: home, Data: d.dir, Unattended: d.unattended,
			Rewritable: d.ledger, Layouts: stateLayouts,
		}),
		collector: &collector.Service{
			Ledger: d.ledger, State: d.ledger, Status: d.ledger, Bus: d.bus, Cache: cache, InFlight: cmp.Or(workers, inFlight), Gathers: workers == 0, Found: unwatched,
			Folders: d.folders, MinFreeMB: a.System.MinFreeMB, Distributed: d.distributed,
		},
		processor: &processor.Service{
			Ledger: d.ledger, State: d.ledger, Keys: d.keys, Bus: d.bus, Cache: cache, Workers: cmp.Or(workers, local), Cores: cores, Distributed: d.distributed, Read: unwatched,
		},
		ecs:    &ecs.Service{Store: d.store, Ledger: d.ledger, State: d.ledger, Status: d.ledger, Bus: d.bus, Cache: cache, Found: unwatched},
		events: &events.Service{Store: d.store, Ledger: d.ledger, Bus: d.bus, System: a.System, Follow: func(batch.Event) {}},
	}
}

// loop is a part of a service that runs until its context ends.
type loop struct {
	service string
	run     func(context.Context)
}

// senders returns the loops that work of their own accord.
func (s *services) senders() []loop {
	return []loop{{"control", s.Control.Serve}, {"collector", s.collector.Serve}, {"ecs", s.ecs.Serve}, {"events", s.events.Notify}}
}

// receivers returns the loops that take messages, each before those that it sends to.
func (s *services) receivers() []loop {
	return []loop{{"processor", s.process}, {"ecs", s.ecs.Keep}, {"events", s.events.Serve}}
}

// ballast is never touched, so it takes no memory, but it lets that much more garbage gather. Sources
// pass through the heap, and with few live bytes each few megabytes would start a collection.
const ballast = 8 << 20

func (s *services) process(ctx context.Context) {
	defer runtime.KeepAlive(make([]byte, ballast))
	if !s.processor.Distributed && os.Getenv("GOMAXPROCS") == "" {
		// A thread that syncs a file keeps its turn for some milliseconds, and its core would be idle meanwhile.
		runtime.GOMAXPROCS(cores + 1)
	}
	s.processor.Serve(ctx)
}

// startLoops starts each loop. stop ends them one after another, so that each can finish
// its work while the later ones still run.
func startLoops(ctx context.Context, loops []loop) (stop func()) {
	var stops []func()
	for _, l := range loops {
		ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
		var running sync.WaitGroup
		running.Go(func() { l.run(ctx) })
		stops = append(stops, cancel, running.Wait)
	}
	return func() {
		for _, stop := range stops {
			stop()
		}
	}
}

// instancesOf returns this process's instances of some services, and the loops that keep them live.
func (a *App) instancesOf(services []string, statuses status.Store) (instances []status.Instance, staying []loop) {
	for _, service := range services {
		instance := status.Instance{ID: rand.Text(), Service: service, Name: a.name, Started: time.Now().UTC()}
		instances = append(instances, instance)
		staying = append(staying, loop{run: func(ctx context.Context) { instance.Stay(ctx, statuses, a.testConnection) }})
	}
	return instances, staying
}

// CallFolder lends work a client of a data folder, which is reached through the same API as a
// server. With lock, it refuses a folder in which another process works.
func (a *App) CallFolder(ctx context.Context, dir string, lock bool, work func(*client.Client) error) error {
	open := readFolder
	if lock {
		open = openFolder
	}
	d, err := open(ctx, dir)
	if err != nil {
		return err
	}
	handler := api.Unguarded(a.newServices(d, d.home(), 0).Control)
	server := &http.Server{Handler: handler, BaseContext: func(net.Listener) context.Context { return ctx }}
	listener := &pipes{dialled: make(chan net.Conn)}
	listener.open, listener.end = context.WithCancel(context.WithoutCancel(ctx))
	go func() { _ = server.Serve(listener) }() // it ends only by Close
	err = work(&client.Client{Server: "http://localhost", HTTP: &http.Client{Transport: &http.Transport{DialContext: listener.dial}}})
	return errors.Join(err, server.Close(), d.Close())
}

// pipes is a listener in memory. gRPC's bufconn can time a read out after its deadline has
// been lifted, which cancels the next request.
type pipes struct {
	dialled chan net.Conn
	open    context.Context
	end     func()
}

func (p *pipes) dial(context.Context, string, string) (net.Conn, error) {
	near, far := net.Pipe()
	select {
	case p.dialled <- far:
		return near, nil
	case <-p.open.Done():
		return nil, net.ErrClosed
	}
}

func (p *pipes) Accept() (net.Conn, error) {
	select {
	case conn := <-p.dialled:
		return conn, nil
	case <-p.open.Done():
		return nil, net.ErrClosed
	}
}

func (p *pipes) Close() error { p.end(); return nil }

func (*pipes) Addr() net.Addr { return new(net.UnixAddr) }
