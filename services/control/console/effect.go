package console

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/deck"
	"github.com/weir/weir/internal/dryrun"
	"github.com/weir/weir/internal/infra/refusal"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/workflow"
	"github.com/weir/weir/pkg/client"
)

// TryRequest is a draft, and a sample to run it on.
type TryRequest struct {
	Draft     Draft  `json:"draft"`
	Name      string `json:"name" maxLength:"255" doc:"The name of the sample's file."`
	Sample    []byte `json:"sample"`
	Collector string `json:"collector,omitempty" doc:"The agent that would collect it, if not the first."`
}

// Tried is what a draft makes of a sample.
type Tried struct {
	dryrun.TryResult
	Effect   json.RawMessage `json:"effect,omitempty" doc:"How its records differ from those of the version that it was made from."`
	NoEffect string          `json:"no_effect,omitempty" doc:"Why that version cannot be tried."`
}

// Try makes a dry run of a draft on a sample and, if it has edits, one of its version too.
func (e *Editor) Try(ctx context.Context, request TryRequest) (Tried, error) {
	result, err := e.tryOne(ctx, request)
	if err != nil {
		return Tried{}, err
	}
	tried := Tried{TryResult: *result}
	if len(request.Draft.Files)+len(request.Draft.Uploads) == 0 || result.Cancelled != "" {
		return tried, nil
	}
	request.Draft.Files, request.Draft.Uploads = nil, nil
	before, err := e.tryOne(ctx, request)
	if err == nil && before.Cancelled != "" {
		err = errors.New(before.Cancelled)
	}
	if err != nil {
		tried.NoEffect = err.Error()
		return tried, ctx.Err()
	}
	report, err := result.Effect(before)
	if err == nil {
		tried.Effect, err = json.Marshal(report)
	}
	return tried, err
}

func (e *Editor) tryOne(ctx context.Context, request TryRequest) (*dryrun.TryResult, error) {
	opened, err := e.openDraft(ctx, request.Draft)
	if err != nil {
		return nil, err
	}
	w, release, err := e.loadDraft(ctx, &opened, request.Draft.Context)
	if err != nil {
		return nil, err
	}
	defer release()
	result, err := dryrun.Try(ctx, w, request.Collector, request.Name, request.Sample)
	if err != nil {
		return nil, refusal.Conflict("the try has failed: %v", err)
	}
	return result, nil
}

// TrafficRequest is a draft, and the days of traffic to rate by it.
type TrafficRequest struct {
	Draft Draft  `json:"draft"`
	Days  int    `json:"days" minimum:"1" maximum:"400"`
	By    string `json:"by,omitempty" doc:"A field to group by."`
}

// TrafficEffect is how a draft's records differ from those that were delivered.
type TrafficEffect struct {
	Batches int             `json:"batches"`
	Effect  json.RawMessage `json:"effect"`
}

// RateTraffic previews a re-rate by a draft of the batches that have committed lately. It records no run.
func (e *Editor) RateTraffic(ctx context.Context, request TrafficRequest) (effect TrafficEffect, _ error) {
	opened, err := e.openDraft(ctx, request.Draft)
	if err != nil {
		return effect, err
	}
	w, release, err := e.loadChecked(ctx, request.Draft, &opened)
	if err != nil {
		return effect, err
	}
	defer release()
	catalog, err := e.Cache.CatalogFor(request.Draft.Context)
	if err != nil {
		return effect, err
	}
	var copies []func()
	defer func() {
		for _, release := range copies {
			release()
		}
	}()
	traffic := deck.Traffic{Workflow: w, Context: request.Draft.Context, Days: request.Days, Now: time.Now().UTC()}
	traffic.Load = func(plan store.Run) (*workflow.Workflow, error) {
		loaded, release, err := run.LoadFiles(opened.files, opened.dir, plan.Vars, catalog)
		if err == nil {
			copies = append(copies, release)
		}
		return loaded, err
	}
	report, batches, err := traffic.Changes(ctx, e.Cache, request.By)
	if err != nil {
		return effect, refusal.Conflict("%v", err)
	}
	effect.Batches = batches
	effect.Effect, err = json.Marshal(report)
	return effect, err
}

// Repair is text that may take the place of an entry that could not be decoded.
type Repair struct {
	Text string `json:"text"`
}

// TryRepair shows what a replay would make of it, and changes nothing.
func (e *Editor) TryRepair(ctx context.Context, entry batch.Entry, repair Repair) (*dryrun.TryResult, error) {
	if entry.Kind != batch.RawEntry {
		return nil, refusal.Conflict("entry %d is no undecoded record", entry.ID)
	}
	plan, err := run.PlanLike(ctx, e.Cache.Store, entry.Run, client.Replay{})
	if err != nil {
		return nil, err
	}
	w, release, err := e.Cache.Load(ctx, plan)
	if err != nil {
		return nil, fmt.Errorf("load the workflow: %w", err)
	}
	defer release()
	defer w.Plan.Close()
	result, err := dryrun.TryEntry(ctx, w, entry, []byte(repair.Text))
	if err != nil {
		return nil, refusal.Conflict("the try has failed: %v", err)
	}
	return result, nil
}
