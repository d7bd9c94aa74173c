package erase

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/agent"
)

const (
	// batchTimeout is how long a batch that is at work is waited for.
	batchTimeout = 3 * batch.LeaseTime
	pollInterval = 20 * time.Millisecond
)

// findScopes includes those that have only been sent to.
func (e *erasure) findScopes(ctx context.Context) error {
	e.scopes = map[batch.Scope][]string{}
	add := func(scope batch.Scope, collectors []string) {
		e.scopes[scope] = slices.Compact(slices.Sorted(slices.Values(append(e.scopes[scope], collectors...))))
	}
	for record, err := range e.Store.ListRuns(ctx, store.RunFilter{}) {
		if err != nil {
			return err
		}
		add(record.Scope, record.Collectors)
		for _, target := range record.Targets {
			add(batch.ScopeOf(target, record.Scope.Context()), nil)
		}
	}
	return nil
}

func (e *erasure) sortedScopes() []batch.Scope { return slices.Sorted(maps.Keys(e.scopes)) }

// awaitBatches lets those end that are under way now. Until then, what they have staged cannot be searched.
func (e *erasure) awaitBatches(ctx context.Context) error {
	deadline := time.Now().Add(batchTimeout)
	for _, scope := range e.sortedScopes() {
		txns, err := e.Ledger.Txns(ctx, scope)
		if err != nil {
			return err
		}
		for _, txn := range txns {
			if err := e.awaitBatch(ctx, txn, deadline); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *erasure) awaitBatch(ctx context.Context, txn ledger.Txn, deadline time.Time) (err error) {
	isAtWork := func() bool { return txn.Claimed || txn.Leased || txn.Waiting }
	if e.dry && isAtWork() {
		return nil
	}
	for isAtWork() && time.Now().Before(deadline) {
		if err := retry.Sleep(ctx, pollInterval); err != nil {
			return err
		}
		if txn, err = e.Ledger.Txn(ctx, txn.Attempt.TxnID); errors.Is(err, ledger.ErrNotFound) {
			return nil
		} else if err != nil {
			return err
		}
	}
	e.leave("batch %d of %s is unfinished, and may hold the value; run the workflow until it has ended", txn.Attempt.TxnID, txn.Scope.Workflow())
	return nil
}

func (e *erasure) eraseMarks(ctx context.Context) error {
	for _, scope := range e.sortedScopes() {
		for _, collector := range e.scopes[scope] {
			marks, err := e.Ledger.Marks(ctx, scope, collector)
			if err != nil {
				return err
			}
			for _, mark := range marks {
				if err := e.eraseMark(ctx, scope, collector, mark); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// eraseMark changes the few bytes of a source that a checkpoint holds, and nothing by which the source is known.
func (e *erasure) eraseMark(ctx context.Context, scope batch.Scope, collector string, mark agent.Mark) error {
	var note struct {
		Growing     bool
		Size        int64
		Compression string
	}
	_ = json.Unmarshal(mark.Note, &note) // only a file's has those
	// With nothing left to read, a file goes on only once it has changed. It is then read from its start to be recognised, which fixes the digest.
	isAtRest := mark.Done && (!note.Growing || note.Compression == "" && note.Size == mark.Position.Offset)
	now, isChanged, isLeft, err := replaceIn(e, mark, func(path []string) bool {
		return slices.Equal(path, []string{"note", "ends"}) || isAtRest && slices.Equal(path, []string{"position", "state", "digest"})
	})
	if isLeft {
		e.leave("the checkpoint of %s in %s needs the value, or that source would be read again; "+
			"it changes as the source grows, and goes 90 days after that has", mark.Name, scope.Workflow())
	}
	if err != nil || !isChanged {
		return err
	}
	e.count(checkpoints, 1)
	if e.dry {
		return nil
	}
	return e.Ledger.ReplaceMark(ctx, scope, collector, mark, now)
}
