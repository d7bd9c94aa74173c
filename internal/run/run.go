// Package run holds a run as one process has loaded it, the cache of those, and the loop that has a
// service tick for each. It knows no service.
package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/bus"
	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/ledger/ship"
	"github.com/weir/weir/internal/run/status"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/workflow"
)

// Run is one execution of a workflow. Its Progress is as it was when it was loaded.
type Run struct {
	store.Run
	Workflow *workflow.Workflow

	cache *Cache
	// release frees the copy of the workflow's files.
	release func()
	// agreed holds what the store has answered to Agree, by agent.
	agreed sync.Map

	tables       tables
	background   background
	previousRuns previousRuns
	followUps    atomic.Pointer[FollowUps]

	pipelines pipelines
	debug     debugSwitch
}

// close ends the agents of a run that nobody uses any more.
func (r *Run) close() {
	r.background.stop()
	r.background.running.Wait()
	r.previousRuns.closeUnused()
	r.closeAgents()
}

func (r *Run) closeAgents() {
	if err := errors.Join(r.pipelines.retire(), r.Workflow.Plan.Close()); err != nil {
		slog.Warn("an agent has not closed well", "run", r.ID, "error", err)
	}
	r.release()
}

func (r *Run) update(ctx context.Context, change func(*store.Progress)) error {
	return r.cache.Store.UpdateRun(ctx, r.ID, r.Restarts, change)
}

// Start records that a service has taken up the run.
func (r *Run) Start(ctx context.Context) error {
	started := r.Run
	started.State = store.Running
	if err := r.update(ctx, func(p *store.Progress) { p.State, p.Began = store.Running, true }); err != nil {
		return err
	}
	return TellState(ctx, r.cache.Store, &started)
}

// Finish records that the run has taken all its input.
func (r *Run) Finish(ctx context.Context) error {
	return r.update(ctx, func(p *store.Progress) { p.Conclude(store.Done, "") })
}

// Drained records that all which was due at the run's end has been flushed.
func (r *Run) Drained(ctx context.Context) error {
	return r.update(ctx, func(p *store.Progress) { p.Drained = true })
}

// KeepPreview stores the report of a run that is a preview.
func (r *Run) KeepPreview(ctx context.Context, report []byte) error {
	checksum, err := r.cache.Store.KeepFile(ctx, report)
	if err != nil {
		return err
	}
	return r.update(ctx, func(p *store.Progress) { p.Preview = checksum })
}

// Agree returns the first value that an agent has offered in the run.
func (r *Run) Agree(ctx context.Context, agent, offer string) (string, error) {
	if known, asked := r.agreed.Load(agent); asked {
		return known.(string), nil
	}
	err := r.update(ctx, func(p *store.Progress) {
		agreed := map[string]string{agent: offer}
		maps.Copy(agreed, p.Agreed)
		p.Agreed, offer = agreed, agreed[agent]
	})
	if err == nil {
		r.agreed.Store(agent, offer)
	} else if r.Standalone && retry.IsTransient(err) {
		return cmp.Or(r.Agreed[agent], offer), nil
	}
	return offer, err
}

// Shipper returns one that takes the sources of an origin to the run's processors.
func (r *Run) Shipper(ldg ledger.Claims, origin ship.Origin) ship.Shipper {
	return ship.Shipper{Ledger: ldg, ECS: r.cache.Bus.ECS, Run: r, Origin: origin}
}

// Stamp implements [ship.Run].
func (r *Run) Stamp(part batch.Part) batch.Part {
	part.Scope = r.Scope
	part.Run = r.ID
	part.Restarts = r.Restarts
	part.By = r.cache.Name
	part.At = time.Now().UTC()
	part.Tables = r.CurrentTables()
	return part
}

// Processors implements [ship.Run]. Any will do, unless the run is pinned to hosts.
func (r *Run) Processors(ctx context.Context, txnID int64) (bus.Shipments, error) {
	if len(r.Hosts) == 0 || !r.Served {
		return r.cache.Bus.Batches, nil
	}
	live, err := status.Live(ctx, r.cache.Status)
	if err != nil {
		return nil, err
	}
	able := status.Able(live, "processor", r.Hosts)
	if len(able) == 0 {
		return nil, retry.Transient(fmt.Errorf("no processor is running on %s", strings.Join(r.Hosts, " or ")))
	}
	return r.cache.Bus.Batches.For(able[txnID%int64(len(able))].Name), nil
}

// Inherits reports whether r is to finish what a run of its workflow has left.
func (r *Run) Inherits(ctx context.Context, id int64) (bool, error) {
	if id == r.ID || id == 0 || !r.Served && id < r.ID { // a run that is not served has locked the earlier ones out
		return true, nil
	}
	other, err := r.cache.Store.Run(ctx, id)
	return err == nil && !other.Ended.IsZero(), err
}
