// Package collector is the service that asks a workflow's collecting agents for
// sources, and sees each through to its disposal. It reads no record.
package collector

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/bus"
	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/ledger/ship"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/run/status"
	"github.com/weir/weir/internal/state/keyed"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/workflow/plan"
	"github.com/weir/weir/pkg/agent"
)

// The rest between two scans of a run that watches: the shorter one in a stream, or while pages are full.
const (
	watchInterval  = time.Second
	streamInterval = 50 * time.Millisecond
)

// Service collects for any run. Several share a run's sources by the ledger's claims.
type Service struct {
	Ledger ledger.Claims
	State  keyed.Reader
	Status status.Store
	Bus    bus.Bus
	Cache  *run.Cache
	// InFlight is the most batches that one collector has with the processors.
	InFlight int
	// Gathers lets a batch have several parts, if they are small.
	Gathers bool
	// Collecting pauses while one of Folders, or of a run's outputs, has less than MinFreeMB.
	Folders   []string
	MinFreeMB int64
	// Distributed means that there may be collectors on other machines.
	Distributed bool
	// KeepSources leaves every source as it is, whatever its collector would do.
	KeepSources bool
	// Found is told the size of the sources that each scan finds.
	Found func(bytes int64)
}

// Serve collects for the served runs until ctx ends.
func (s *Service) Serve(ctx context.Context) {
	takes := func(r store.Run) bool {
		return r.Replay == nil && status.Instance{Name: s.Cache.Name}.Takes(r.Hosts)
	}
	s.Cache.Serve(ctx, s.Bus, "collector", takes, func(r *run.Run) run.Worker { return s.Begin(r) })
}

// Collection is the collecting of one run.
type Collection struct {
	*Service
	run     *run.Run
	agents  map[string]*plan.Collector
	shipper ship.Shipper
	// said keeps each scan from repeating the events of the one before.
	said, saidBefore map[string]bool
	// pausedAt is when the present pause began.
	pausedAt time.Time
	// waitingSince holds when each source was first seen to wait, by collecting agent.
	waitingSince map[string]map[string]time.Time
	deliveries
	// watermarks holds how far each collecting agent has been read, and reloads each table.
	watermarks map[string]*watermark
	reloads    map[string]*reload
	// unread and monitors are by collecting agent too.
	unread   map[string]*unread
	monitors map[string]*monitored
	// checked means that a re-rate has found all its sources.
	checked bool
	// listening is set once the listeners have been started.
	listening *listening
	// paused is why no request may be taken, if there is a reason.
	paused atomic.Pointer[error]
}

// Begin returns the collection of a run.
func (s *Service) Begin(r *run.Run) *Collection {
	inFlight := s.InFlight
	if r.Workflow.Plan.Realtime() {
		inFlight = r.Workflow.Plan.Tasks()
	}
	c := &Collection{
		Service: s, run: r, agents: map[string]*plan.Collector{}, said: map[string]bool{}, waitingSince: map[string]map[string]time.Time{},
		deliveries: deliveries{slots: semaphore.NewWeighted(int64(inFlight)), failing: map[[2]string]error{}},
		watermarks: map[string]*watermark{}, reloads: map[string]*reload{}, unread: map[string]*unread{}, monitors: map[string]*monitored{},
	}
	for _, collector := range r.Workflow.Plan.Collectors() {
		c.agents[collector.Name] = &collector
		c.watermarks[collector.Name] = &watermark{id: rand.Text()}
		c.unread[collector.Name] = new(unread)
	}
	c.shipper = r.Shipper(s.Ledger, ship.Origin{Open: c.open, Dispose: c.dispose})
	return c
}

func (c *Collection) open(ctx context.Context, txn ledger.Txn) (io.ReadCloser, error) {
	return c.agents[txn.Collector].Open(ctx, txn.Source)
}

func (c *Collection) dispose(ctx context.Context, txn ledger.Txn) error {
	if collector := c.agents[txn.Collector]; collector != nil && !c.KeepSources {
		return collector.DisposeIfRead(ctx, txn.Source, txn.Effects.Position)
	}
	return nil
}

// Leave waits for the sources that are under way, which end with the context of Collect.
func (c *Collection) Leave() {
	c.stopListening()
	c.stopMonitoring()
	c.underWay.Wait()
}

// Tick implements [run.Worker].
func (c *Collection) Tick(ctx context.Context, progress store.Progress) (time.Duration, error) {
	switch {
	case progress.Outcome != "" && c.run.IsPreview():
		return run.PollInterval, nil
	case progress.Outcome != "":
		c.stopListening()
		_, err := c.recover(ctx, true)
		return run.PollInterval, err
	case progress.State == store.Waiting && !progress.Began:
		return run.PollInterval, nil
	case progress.State == store.Queued:
		return 0, c.run.Start(ctx)
	}
	found, err := c.Collect(ctx)
	switch {
	case c.run.Watch:
		return found.Rest, err
	case err != nil || found.Contested:
		return run.PollInterval, err
	}
	return 0, c.run.Finish(ctx)
}

// Findings is what a scan of the sources has shown.
type Findings struct {
	// Idle holds each collector's reason, in case it found nothing.
	Idle []string
	// Known means that some source has been collected before.
	Known bool
	// Contested means that some sources were left to another service.
	Contested bool
	// Rest is how long a run that watches may wait before its next scan.
	Rest time.Duration
}

// Collect takes what is there now, and waits for it to settle and be delivered. In a run
// that watches it waits for neither.
func (c *Collection) Collect(ctx context.Context) (found Findings, err error) {
	found.Rest = watchInterval
	c.saidBefore = c.said
	c.said = map[string]bool{}
	if c.run.Rerate != nil {
		return c.rerate(ctx)
	}
	open, err := c.recover(ctx, false)
	// In a run that is tried again, one source that cannot be finished holds up no other.
	if err != nil && !c.run.IsWatching() && (!c.run.Watch || !retry.IsTransient(err)) {
		return found, err
	}
	pause := c.checkRoom(ctx)
	if pause == nil && c.run.Watch {
		pause = c.reloadTables(ctx)
	}
	c.paused.Store(&pause)
	if pause != nil {
		return found, pause
	}
	c.pausedAt = time.Time{}
	if c.run.Watch {
		err = errors.Join(err, c.listen(ctx))
	}
	for _, collector := range c.run.Workflow.Plan.Collectors() {
		p := &pass{Collection: c, agent: collector}
		failure := p.collect(ctx, open)
		err = errors.Join(err, failure)
		if failure != nil && !c.run.Watch {
			return found, err
		}
		if p.scanErr != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", collector.Name, p.scanErr))
		}
		if _, streams := collector.Collector.(agent.Streamer); streams || p.more {
			found.Rest = streamInterval
		}
		if p.idle != "" {
			found.Idle = append(found.Idle, p.idle)
		}
		found.Known = found.Known || p.known
		found.Contested = found.Contested || p.contested.Load()
	}
	return found, err
}

// recover finishes what other collectors have left, and returns the open batches that
// this run can still take. It gives up the others.
func (c *Collection) recover(ctx context.Context, closing bool) (takeable []ledger.Txn, err error) {
	open, err := c.shipper.Recover(ctx)
	for _, txn := range open {
		if !closing && c.agents[txn.Collector] != nil {
			takeable = append(takeable, txn)
		} else if err == nil {
			_, err = c.shipper.Abandon(ctx, txn)
		}
	}
	return takeable, err
}

func (c *Collection) say(ctx context.Context, event batch.Event) error {
	if c.said[event.Message] || c.saidBefore[event.Message] {
		c.said[event.Message] = true
		return nil
	}
	err := c.run.Announce(ctx, c.Bus, event)
	c.said[event.Message] = err == nil
	return err
}
