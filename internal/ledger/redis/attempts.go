package redis

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/pkg/agent"
)

// KeepShipment implements [ledger.Ledger].
func (l *Ledger) KeepShipment(ctx context.Context, txnID int64, keep bool) error {
	return l.step(ctx, "keepShipment", txnID, keep).Err()
}

// Lease implements [ledger.Ledger].
func (l *Ledger) Lease(ctx context.Context, holder string, txnIDs ...int64) ([]ledger.Txn, error) {
	args := []any{rand.Text(), holder}
	for _, txnID := range txnIDs {
		args = append(args, txnID)
	}
	return txnsOf(l.step(ctx, "lease", args...))
}

// Renew implements [ledger.Ledger].
func (l *Ledger) Renew(ctx context.Context, attempt agent.Attempt, block int64) error {
	return l.step(ctx, "renew", attempt.TxnID, attempt.Number, block).Err()
}

// Release implements [ledger.Ledger].
func (l *Ledger) Release(ctx context.Context, attempt agent.Attempt, failure *ledger.Failure) error {
	return l.step(ctx, "release", attempt.TxnID, attempt.Number, asJSON{failure}).Err()
}

// Commit implements [ledger.Ledger].
func (l *Ledger) Commit(ctx context.Context, parts ...ledger.Commit) ([]ledger.Txn, error) {
	if err := ledger.CheckBalances(parts); err != nil {
		return nil, err
	}
	var args []any
	for _, part := range parts {
		// The claim cannot change after this read without ending the attempt.
		txn, err := l.Txn(ctx, part.Attempt.TxnID)
		if errors.Is(err, ledger.ErrNotFound) {
			return nil, batch.ErrFenced
		} else if err != nil {
			return nil, err
		}
		args = append(args, commitArgs(txn.Part, part)...)
	}
	return txnsOf(l.step(ctx, "commit", args...))
}

// commitArgs returns those of commitPart in the script.
func commitArgs(part batch.Part, c ledger.Commit) []any {
	var rest, mark any = "", ""
	if part.LeavesMark() {
		mark = asJSON{part.Mark(c.Effects)}
	}
	if c.Effects.Continue {
		rest = asJSON{part.Rest(c.Effects.Position)}
	}
	numbered := [][]any{}
	for _, staged := range c.Effects.Staged {
		if staged.Numbered {
			numbered = append(numbered, []any{staged.Counter(), staged.After})
		}
	}
	return []any{
		c.Attempt.TxnID, c.Attempt.Number, c.Effects.AbortAfter, asJSON{c.Effects}, mark, c.Effects.Done,
		rest, c.Effects.Cancelled != "", packChange(c.Effects.StateChange), asJSON{numbered},
	}
}

// SetPublication implements [ledger.Ledger].
func (l *Ledger) SetPublication(ctx context.Context, txnID int64, staged int, was, now ledger.Publication) error {
	return l.step(ctx, "setPublication", txnID, fmt.Sprint(publicationField, staged), asJSON{was}, asJSON{now}).Err()
}

// MarkPublished implements [ledger.Ledger].
func (l *Ledger) MarkPublished(ctx context.Context, txnID int64) error {
	return l.step(ctx, "markPublished", txnID).Err()
}
