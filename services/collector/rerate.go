package collector

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/dryrun/diff"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/ledger/ship"
	"github.com/weir/weir/internal/rerate"
	"github.com/weir/weir/internal/state/keyed"
)

// maxLost is the most batches that a refusal names.
const maxLost = 20

// rerate sends the batches that the run is to correct, once it is sure of all their sources.
func (c *Collection) rerate(ctx context.Context) (found Findings, err error) {
	if !c.run.Rerate.Preview {
		if _, err := c.recover(ctx, false); err != nil {
			return found, err
		}
	}
	if !c.checked {
		if err := c.checkSources(ctx); err != nil {
			return found, err
		}
		if err := c.checkResults(ctx); err != nil {
			return found, err
		}
		c.checked = true
	}
	if c.run.Rerate.Preview {
		return found, c.preview(ctx)
	}
	if err := c.checkRoom(ctx); err != nil {
		return found, err
	}
	var contested atomic.Bool
	err = c.eachDue(ctx, func(ctx context.Context, h rerate.History) error {
		err := c.correct(ctx, h)
		if errors.Is(err, ship.ErrContested) {
			contested.Store(true)
			return nil
		}
		return err
	})
	return Findings{Contested: contested.Load()}, err
}

// eachDue works on several batches at once, up to the first failure.
func (c *Collection) eachDue(ctx context.Context, work func(context.Context, rerate.History) error) error {
	group, working := errgroup.WithContext(ctx)
	group.SetLimit(c.InFlight)
	for h, err := range rerate.Due(working, c.Cache.Store, &c.run.Run, len(rerate.Revisers(c.run.Workflow.Plan)) > 0) {
		group.Go(func() error {
			if err != nil {
				return err
			}
			return work(working, h)
		})
		if working.Err() != nil {
			break
		}
	}
	return cmp.Or(group.Wait(), context.Cause(ctx))
}

func (c *Collection) checkSources(ctx context.Context) error {
	var mu sync.Mutex
	var named []string
	var lost, due int
	err := c.eachDue(ctx, func(ctx context.Context, h rerate.History) error {
		c.Found(h.Source().Size)
		err := h.Check(ctx, c.Cache.Store, c.run.Workflow.Plan)
		mu.Lock()
		defer mu.Unlock()
		due++
		if _, isLost := errors.AsType[*rerate.Lost](err); !isLost {
			return err
		}
		lost++
		if lost <= maxLost {
			named = append(named, err.Error())
		}
		return nil
	})
	slices.Sort(named)
	if err == nil && lost > 0 {
		return fmt.Errorf("nothing was corrected, since %d of the %d batches cannot be read again; bring their sources back, or choose others:\n  %s",
			lost, due, strings.Join(named, "\n  "))
	}
	return err
}

// checkResults refuses, or tells of, what the run cannot do for the results of aggregates.
func (c *Collection) checkResults(ctx context.Context) error {
	if err := rerate.CheckOtherRuns(ctx, c.Cache.Store, &c.run.Run, c.run.Workflow.Plan); err != nil {
		return err
	}
	caveat, err := rerate.CaveatOnResults(ctx, c.Cache.Store, c.run)
	if caveat != nil {
		if err = rerate.Refusal(&c.run.Run, *caveat); err == nil {
			err = c.say(ctx, caveat.Event())
		}
	}
	if err != nil {
		return err
	}
	buffered, err := keyed.Buffered(ctx, c.State, c.run.Scope)
	for _, n := range rerate.Revisers(c.run.Workflow.Plan) {
		warning := batch.Event{Type: batch.TypeMessage, Level: batch.Warning, Agent: n.Name}
		switch {
		case c.run.Rerate.Preview:
			warning.Message = "its results are computed again too, and a preview does not show their adjustments"
		case !n.Releases && slices.ContainsFunc(n.Logs, func(log keyed.Log) bool { return buffered[log.Name] > 0 }) && len(c.run.Overridden) > 0:
			warning.Message = "what it still has open is priced by the run that closes it, so give that run the same variables"
		default:
			continue
		}
		err = errors.Join(err, c.say(ctx, warning))
	}
	return err
}

func (c *Collection) correct(ctx context.Context, h rerate.History) error {
	open, err := h.Find(ctx, c.Cache.Store, c.run.Workflow.Plan)
	if err != nil {
		return err
	}
	own := c.shipper
	own.Origin.Open = func(ctx context.Context, _ ledger.Txn) (io.ReadCloser, error) { return open(ctx) }
	_, err = own.Send(ctx, batch.Part{Kind: batch.KindCorrection, Collector: batch.KindCorrection.Collector(), Corrects: h.First().TxnID, Source: h.Source()}, nil)
	if errors.Is(err, ship.ErrSourceGone) {
		return fmt.Errorf("%s: %w", h, err)
	}
	return err
}

// preview compares the batches here, so that the ledger hears nothing of them.
func (c *Collection) preview(ctx context.Context) error {
	plan, by := c.run.Workflow.Plan, c.run.Rerate.By
	var mu sync.Mutex
	all := &diff.Report{By: by, SampleSize: diff.UsualSample}
	err := all.CheckBy(slices.Collect(maps.Values(plan.Delivers())))
	if err != nil {
		return err
	}
	err = c.run.WithTables(ctx, c.run.Tables, func() error {
		return c.eachDue(ctx, func(ctx context.Context, h rerate.History) error {
			open, err := h.Find(ctx, c.Cache.Store, plan)
			if err != nil {
				return err
			}
			part := &diff.Report{By: by, SampleSize: diff.UsualSample}
			caveats, err := rerate.Rating{History: h, Store: c.Cache.Store, Run: c.run, Open: open, Show: part.Add}.Preview(ctx, c.Distributed)
			if err != nil {
				return fmt.Errorf("%s: %w", h, err)
			}
			mu.Lock()
			defer mu.Unlock()
			all.Merge(part)
			for _, caveat := range caveats {
				caveat.Message += "; the correction will need --force"
				err = errors.Join(err, c.say(ctx, caveat.Event()))
			}
			return err
		})
	})
	if err != nil {
		return err
	}
	report, err := json.Marshal(all)
	if err != nil {
		return err
	}
	return c.run.KeepPreview(ctx, report)
}
