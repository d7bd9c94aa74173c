package cli

import (
	"cmp"
	"context"
	"runtime"
	"sync"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/services/collector"
	"github.com/weir/weir/services/control"
	"github.com/weir/weir/services/ecs"
	"github.com/weir/weir/services/events"
	"github.com/weir/weir/services/processor"
)

// clusterInFlight is how many sources a collector has under way for processors elsewhere.
const clusterInFlight = 16

// services is weir's five services over one set of drivers. None runs until it is started.
type services struct {
	cache     *run.Cache
	control   *control.Service
	collector *collector.Service
	processor *processor.Service
	ecs       *ecs.Service
	events    *events.Service
}

// newServices takes 0 workers to mean as many as suit the machine.
func (a *app) newServices(d *drivers, workers int) *services {
	// One batch more than there are cores keeps them busy while another waits for the disk.
	local := runtime.GOMAXPROCS(0) + 1
	inFlight := local
	if d.distributed {
		inFlight = clusterInFlight
	}
	a.entries = d.store
	cache := &run.Cache{Store: d.store, Ledger: d.ledger, State: d.state, Status: d.status, Bus: d.bus, Catalog: a.catalog, System: a.system, Name: a.name, PrivateFolder: d.private}
	unwatched := func(int64) {}
	return &services{
		cache:   cache,
		control: &control.Service{Store: d.store, Ledger: d.ledger, State: d.state, Status: d.status, Cache: cache, Home: d.home(), Unattended: d.unattended},
		collector: &collector.Service{
			Ledger: d.ledger, State: d.state, Status: d.status, Bus: d.bus, Cache: cache, InFlight: cmp.Or(workers, inFlight), Gathers: workers == 0 && !d.distributed, Found: unwatched,
			Folders: d.folders, MinFreeMB: a.system.MinFreeMB, Distributed: d.distributed,
		},
		processor: &processor.Service{
			Ledger: d.ledger, State: d.state, Keys: d.keys, Bus: d.bus, Cache: cache, Workers: cmp.Or(workers, local), Distributed: d.distributed, Read: unwatched,
		},
		ecs:    &ecs.Service{Store: d.store, Ledger: d.ledger, State: d.state, Status: d.status, Bus: d.bus, Cache: cache, Found: unwatched},
		events: &events.Service{Store: d.store, Ledger: d.ledger, Bus: d.bus, System: a.system, Follow: func(batch.Event) {}},
	}
}

// loop is a part of a service that runs until its context ends.
type loop struct {
	service string
	run     func(context.Context)
}

// senders returns the loops that work of their own accord.
func (s *services) senders() []loop {
	return []loop{{"control", s.control.Serve}, {"collector", s.collector.Serve}, {"ecs", s.ecs.Serve}, {"events", s.events.Notify}}
}

// receivers returns the loops that take messages, each before those that it sends to.
func (s *services) receivers() []loop {
	return []loop{{"processor", s.processor.Serve}, {"ecs", s.ecs.Keep}, {"events", s.events.Serve}}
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
