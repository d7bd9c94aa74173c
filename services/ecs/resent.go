package ecs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/record/compression"
	"github.com/weir/weir/internal/record/stream"
	"github.com/weir/weir/internal/sequence/watch"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/workflow/plan"
	"github.com/weir/weir/pkg/agent"
)

// newFiles tells under which names new files have come. It spares each replayed batch a pass over the audit.
type newFiles struct {
	// after and until are the TxnIDs between which the audit has been read.
	after, until int64
	// latest holds the last batch that has begun a file, by its name.
	latest map[string]int64
}

// refuseIfResent returns the position from which to replay a cancelled file. That cancels it again
// if a later file has had its name, since a sender's correction repeats its records.
func (c *Collection) refuseIfResent(ctx context.Context, part batch.Part) (agent.Position, error) {
	from := part.Source.From
	if part.Replay.Force || !mayRepeatFiles(c.run.Workflow.Plan, part.Replay.Collector) {
		return from, nil
	}
	cancelled, err := c.firstCancellation(ctx, part.Source.Key)
	if err != nil {
		return from, fmt.Errorf("read the history of %s: %w", part.Source.Name, err)
	}
	if err := c.newFiles.follow(ctx, c.Cache.Store, c.run.Scope, cancelled); err != nil {
		return from, fmt.Errorf("read the audit: %w", err)
	}
	later := c.newFiles.latest[part.Source.Name]
	if later <= cancelled {
		return from, nil
	}
	refusal := fmt.Sprintf("a later file of this name came in batch %d, so its records may be billed twice; "+
		"discard this if that file replaces it, or else replay it with --force", later)
	return stream.Amend(from, func(h *stream.History) { h.Overlap.Refusal = refusal })
}

// mayRepeatFiles reports whether a collector takes files, whose repeated records no dedupe would drop.
func mayRepeatFiles(p *plan.Plan, collector string) bool {
	node := p.Find(collector)
	if node == nil {
		return false
	}
	_, takesFiles := node.First.(watch.Agent)
	return takesFiles && !slices.ContainsFunc(p.Nodes, func(n *plan.Node) bool { return n.Factory.Kind() == "dedupe" })
}

// firstCancellation returns the batch that sent the file which is bound to key to ECS, before any replay.
func (c *Collection) firstCancellation(ctx context.Context, key string) (txnID int64, _ error) {
	for entry, err := range c.Store.Entries(ctx, store.Filter{BoundTo: key}) {
		// An entry that its collector has taken back was not replayed, but read anew.
		for err == nil && !strings.HasPrefix(entry.BoundTo, store.CollectorKey) {
			txnID = entry.Attempt.TxnID
			entry, err = c.Store.Parent(ctx, entry)
		}
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return 0, err
		}
	}
	return txnID, nil
}

// follow reads what it has not yet of the audit after a batch.
func (n *newFiles) follow(ctx context.Context, from store.Events, scope batch.Scope, after int64) error {
	if n.latest == nil || after < n.after {
		*n = newFiles{after: after, until: after, latest: map[string]int64{}}
	}
	for audit, err := range from.Audits(ctx, store.AuditFilter{Place: store.PlaceOf(scope), Page: store.Page{After: n.until}}) {
		if err != nil {
			return err
		}
		n.until = audit.TxnID
		isGivenUp := audit.Cancelled != "" && audit.Outcomes.Discarded > 0
		if audit.Kind == batch.KindSources && audit.From == 0 && audit.To > 0 && !isGivenUp {
			archive, _ := compression.SplitName(audit.Source)
			n.latest[archive] = audit.TxnID
			n.latest[audit.Source] = audit.TxnID
		}
	}
	return nil
}
