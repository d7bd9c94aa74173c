package control

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/weir/weir/internal/audit"
	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/telemetry"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/run/status"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/services/control/runs"
)

// gauges measures the whole system, so every control service reports the same.
type gauges struct {
	Store   runs.Store
	Ledger  runs.Ledger
	Status  status.Store
	Reports *audit.Reports
}

func (g *gauges) readings() []telemetry.Reading {
	return []telemetry.Reading{
		{Name: "weir.queue.depth", Label: "workflow", Description: "Batches that collectors have under way.", Read: g.queueGauge(func(q ledger.Queue) int { return q.Size })},
		{Name: "weir.queue.limit", Label: "workflow", Description: "The depth at which collectors pause.", Read: g.queueGauge(func(q ledger.Queue) int { return q.Limit })},
		{Name: "weir.batches.active", Label: "state", Description: "Batches that are being worked on, or wait for a service.", Read: g.batchesByState},
		{Name: "weir.source.wait.seconds", Label: "workflow", Description: "The longest that a source or its batch has been waiting.", Read: g.longestWaits},
		{Name: "weir.unbalanced.batches", Label: "workflow", Description: "Audits that do not add up, or whose entries did not reach ECS.", Read: g.unbalancedBatches},
		{Name: "weir.runs.held", Label: "workflow", Description: "Runs that wait for a service, or wait out a fault.", Read: g.waitingRuns},
		{Name: "weir.runs.failed", Label: "workflow", Description: "Contexts in which the workflow's latest run has failed.", Read: g.failedRuns},
		{Name: "weir.instances", Label: "role", Description: "Live instances of a service.", Read: g.liveInstances},
		{Name: "weir.server.up", Label: "server", Description: "1 if the server answers, and else 0.", Read: g.serversUp},
	}
}

// eachScope returns the values that add has gathered from the scopes.
func (g *gauges) eachScope(ctx context.Context, values map[string]int64, add func(batch.Scope) error) (map[string]int64, error) {
	scopes, err := g.Store.Scopes(ctx)
	for _, scope := range scopes {
		if err := add(scope); err != nil {
			return values, err
		}
	}
	return values, err
}

func (g *gauges) queueGauge(pick func(ledger.Queue) int) func(context.Context) (map[string]int64, error) {
	return func(ctx context.Context) (map[string]int64, error) {
		values := map[string]int64{}
		return g.eachScope(ctx, values, func(scope batch.Scope) error {
			queue, err := g.Ledger.Queue(ctx, scope)
			values[scope.Workflow()] += int64(pick(queue))
			return err
		})
	}
}

// batchesByState leaves out what no run has taken up, since more processors would not help it.
func (g *gauges) batchesByState(ctx context.Context) (map[string]int64, error) {
	counts := map[string]int64{string(ledger.Open): 0, string(ledger.Committed): 0, string(ledger.Published): 0}
	return g.eachScope(ctx, counts, func(scope batch.Scope) error {
		txns, err := g.Ledger.Txns(ctx, scope)
		for _, b := range txns {
			if b.Claimed || b.Leased {
				counts[string(b.State)]++
			}
		}
		return err
	})
}

// longestWaits does without the checkpoints, of which there may be very many.
func (g *gauges) longestWaits(ctx context.Context) (map[string]int64, error) {
	longest := map[string]int64{}
	return g.eachScope(ctx, longest, func(scope batch.Scope) error {
		txns, batchesErr := g.Ledger.Txns(ctx, scope)
		waits, err := status.Waits(ctx, g.Status, scope)
		seconds := longest[scope.Workflow()]
		for _, b := range txns {
			if !b.At.IsZero() { // as it is for a batch that only frees entries
				seconds = max(seconds, int64(time.Since(b.At).Seconds()))
			}
		}
		for _, ofCollector := range waits {
			for _, wait := range ofCollector {
				seconds = max(seconds, int64(time.Since(wait.Since).Seconds()))
			}
		}
		longest[scope.Workflow()] = seconds
		return errors.Join(err, batchesErr)
	})
}

func (g *gauges) unbalancedBatches(context.Context) (map[string]int64, error) {
	return g.Reports.Unbalanced(), nil
}

func (g *gauges) waitingRuns(ctx context.Context) (map[string]int64, error) {
	active, err := g.Store.ActiveRuns(ctx)
	return countRuns(active, func(r store.Run) bool { return r.Message != "" }), err
}

func (g *gauges) failedRuns(ctx context.Context) (map[string]int64, error) {
	latest, err := g.Store.LatestRuns(ctx)
	return countRuns(latest, func(r store.Run) bool { return r.State == store.Failed }), err
}

func countRuns(runs []store.Run, matches func(store.Run) bool) map[string]int64 {
	counts := map[string]int64{}
	for _, r := range runs {
		counts[r.Scope.Workflow()] += oneIf(matches(r))
	}
	return counts
}

func oneIf(holds bool) int64 {
	if holds {
		return 1
	}
	return 0
}

func (g *gauges) liveInstances(ctx context.Context) (map[string]int64, error) {
	live, err := status.Live(ctx, g.Status)
	counts := map[string]int64{"collector": 0, "processor": 0, "ecs": 0, "events": 0, "control": 0}
	for _, instance := range live {
		counts[instance.Service]++
	}
	return counts, err
}

// serversUp asks both at once, so that one which hangs does not use up the other's time.
func (g *gauges) serversUp(ctx context.Context) (map[string]int64, error) {
	var storeErr error
	var asking sync.WaitGroup
	asking.Go(func() { _, storeErr = g.Store.LastEvent(ctx) })
	_, ledgerErr := g.Ledger.Identity(ctx)
	asking.Wait()
	return map[string]int64{"ledger": oneIf(ledgerErr == nil), "store": oneIf(storeErr == nil)}, nil
}
