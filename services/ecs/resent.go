package ecs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/gaps"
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
	// latest holds the last batch that has begun each.
	latest map[fileName]int64
}

// fileName is the same for a file and its correction. The part is that of a file in an archive.
type fileName struct{ stem, part string }

// anyPart stands for whichever files an archive has.
const anyPart = "*"

func fileNameOf(source string) fileName {
	file, part := compression.SplitName(source)
	return fileName{gaps.Stem(file), part}
}

// refuseIfResent returns the position from which to replay a cancelled file.
// That cancels it again if its records may have been delivered from another.
func (c *Collection) refuseIfResent(ctx context.Context, part batch.Part) (agent.Position, error) {
	from := part.Source.From
	if part.Replay.Force || !mayRepeatFiles(c.run.Workflow.Plan, part.Replay.Collector) {
		return from, nil
	}
	for entry, err := range c.Store.Entries(ctx, store.Filter{BoundTo: part.Source.Key}) {
		if err != nil {
			return from, err
		}
		refusal, err := c.whyResent(ctx, entry)
		if err != nil || refusal == "" {
			return from, err
		}
		return stream.Amend(from, func(h *stream.History) { h.Overlap.Refusal = refusal })
	}
	return from, nil
}

func (c *Collection) whyResent(ctx context.Context, entry batch.Entry) (refusal string, _ error) {
	if cause := entry.Cause().Message; entry.Revision == 0 && strings.HasPrefix(cause, batch.GoneOn) {
		return cause, nil
	}
	cancelled, err := c.firstCancellation(ctx, entry)
	if err != nil {
		return "", fmt.Errorf("read the history of entry %d: %w", entry.ID, err)
	}
	if err := c.newFiles.follow(ctx, c.Cache.Store, c.run.Scope, cancelled); err != nil {
		return "", fmt.Errorf("read the audit: %w", err)
	}
	later := c.newFiles.latestLike(fileNameOf(entry.Source))
	if later <= cancelled {
		return "", nil
	}
	return fmt.Sprintf("a later file of this name came in batch %d, so its records may be billed twice; "+
		"discard this if that file replaces it, or else replay it with --force", later), nil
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

// firstCancellation returns the batch that sent an entry's file to ECS, before any replay.
func (c *Collection) firstCancellation(ctx context.Context, entry batch.Entry) (txnID int64, _ error) {
	for {
		parent, err := c.Store.Parent(ctx, entry)
		// An entry that its collector has taken back was not replayed, but read anew.
		if errors.Is(err, store.ErrNotFound) || strings.HasPrefix(parent.BoundTo, store.CollectorKey) {
			return entry.Attempt.TxnID, nil
		}
		if err != nil {
			return 0, err
		}
		entry = parent
	}
}

// latestLike leaves out the other files of a file's own archive.
func (n *newFiles) latestLike(name fileName) int64 {
	if name.part == "" {
		return n.latest[fileName{name.stem, anyPart}]
	}
	return max(n.latest[name], n.latest[fileName{stem: name.stem}])
}

// follow reads what it has not yet of the audit after a batch.
func (n *newFiles) follow(ctx context.Context, from store.Events, scope batch.Scope, after int64) error {
	if n.latest == nil || after < n.after {
		*n = newFiles{after: after, until: after, latest: map[fileName]int64{}}
	}
	for audit, err := range from.Audits(ctx, store.AuditFilter{Place: store.PlaceOf(scope), Page: store.Page{After: n.until}}) {
		if err != nil {
			return err
		}
		n.until = audit.TxnID
		isGivenUp := audit.Cancelled != "" && audit.Outcomes.Discarded > 0
		if audit.Kind == batch.KindSources && audit.From == 0 && audit.To > 0 && !isGivenUp {
			name := fileNameOf(audit.Source)
			n.latest[name] = audit.TxnID
			n.latest[fileName{name.stem, anyPart}] = audit.TxnID
		}
	}
	return nil
}
