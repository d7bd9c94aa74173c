package erase

import (
	"context"
	"errors"
	"io"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/batch/trail"
	"github.com/weir/weir/internal/infra/sqldb"
	"github.com/weir/weir/internal/state/keyed"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/agent"
)

// auditsPerRead keeps each read of the store short.
const auditsPerRead = 500

func (e *erasure) eachAudit(ctx context.Context, visit func(batch.Audit) error) error {
	for filter := (store.AuditFilter{Page: store.Page{Limit: auditsPerRead}}); ; {
		some, err := sqldb.Collect(e.Store.Audits(ctx, filter))
		if err != nil || len(some) == 0 {
			return err
		}
		for _, a := range some {
			if err := visit(a); err != nil {
				return err
			}
			filter.After = a.TxnID
		}
	}
}

func (e *erasure) eraseAudits(ctx context.Context) error {
	return e.eachAudit(ctx, func(a batch.Audit) error {
		e.noteArchives(a)
		if err := e.eraseTrail(ctx, a); err != nil && !errors.Is(err, store.ErrNotFound) { // or else it has been pruned
			return err
		}
		return e.eraseAudit(ctx, a)
	})
}

func (e *erasure) eraseAudit(ctx context.Context, a batch.Audit) error {
	_, isChanged, isLeft, err := replaceIn(e, a, isFreeText)
	if isLeft {
		e.leave("the audit has the value as the name of a workflow, an agent, a user or a sender of numbered records, which is never changed")
	}
	if err != nil || !isChanged {
		return err
	}
	e.count(audits, 1)
	if e.dry {
		return nil
	}
	return e.Store.ChangeAudit(ctx, a.TxnID, func(a *batch.Audit) (err error) {
		*a, _, _, err = replaceIn(e, *a, isFreeText)
		a.Erased = true
		return err
	})
}

func (e *erasure) eraseTrail(ctx context.Context, a batch.Audit) error {
	if a.Trail == nil {
		return nil
	}
	var ids []store.PageID
	for page := range a.Trail.Pages + a.Trail.SourcePages {
		ids = append(ids, store.PageID{Attempt: agent.Attempt{TxnID: a.TxnID, Number: a.Attempt}, Page: page})
	}
	for _, id := range ids[:a.Trail.Pages] {
		if err := e.eraseNotes(ctx, id); err != nil {
			return err
		}
	}
	return e.eraseSource(ctx, ids[a.Trail.Pages:])
}

func (e *erasure) eraseNotes(ctx context.Context, id store.PageID) error {
	notes, err := e.Store.TrailPage(ctx, id)
	if err != nil {
		return err
	}
	page, found, err := trail.Replace(notes, e.replacer, e.traceKeys)
	if !found {
		return err
	}
	e.count(trails, 1)
	if e.dry {
		return nil
	}
	if err := e.noteBatches(ctx, id.TxnID); err != nil {
		return err
	}
	return e.Store.ReplaceTrail(ctx, id, page)
}

// eraseSource drops the records that a batch has kept for a re-rate. With a stand-in they would fail their checksum anyway.
func (e *erasure) eraseSource(ctx context.Context, ids []store.PageID) error {
	if len(ids) == 0 {
		return nil
	}
	found, err := e.copyItems(io.Discard, keyed.Join(ids, func(id store.PageID) ([]byte, error) { return e.Store.TrailPage(ctx, id) }))
	if !found.Any() {
		return err
	}
	e.count(trails, len(ids))
	if e.dry {
		return nil
	}
	if err := e.noteBatches(ctx, ids[0].TxnID); err != nil {
		return err
	}
	return e.Store.CutTrail(ctx, ids[0])
}
