package redis

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/pkg/agent"
)

// Marks implements [ledger.Ledger].
func (l *Ledger) Marks(ctx context.Context, scope batch.Scope, collector string) ([]agent.Mark, error) {
	texts, err := l.step(ctx, "marks", string(scope), collector).StringSlice()
	marks := make([]agent.Mark, len(texts))
	for i, text := range texts {
		err = cmp.Or(err, fromJSON(text, &marks[i]))
	}
	slices.SortFunc(marks, func(a, b agent.Mark) int { return cmp.Compare(a.Key, b.Key) })
	return marks, err
}

// LimitQueue implements [ledger.Ledger].
func (l *Ledger) LimitQueue(ctx context.Context, scope batch.Scope, limit int) error {
	return l.step(ctx, "limitQueue", string(scope), limit).Err()
}

// Queue implements [ledger.Ledger].
func (l *Ledger) Queue(ctx context.Context, scope batch.Scope) (ledger.Queue, error) {
	counts, err := l.step(ctx, "queue", string(scope)).Int64Slice()
	if err != nil {
		return ledger.Queue{}, err
	}
	return ledger.Queue{Size: int(counts[0]), Limit: int(counts[1])}, nil
}

// CloseRun implements [ledger.Ledger].
func (l *Ledger) CloseRun(ctx context.Context, run int64, abort bool) error {
	return l.step(ctx, "closeRun", run, abort).Err()
}

// Claim implements [ledger.Ledger].
func (l *Ledger) Claim(ctx context.Context, parts []batch.Part, seen map[string]*agent.Mark) (txns []ledger.Txn, _ error) {
	for _, p := range parts {
		var mark any = ""
		if p.LeavesMark() {
			mark = asJSON{seen[p.Source.Key]}
		}
		txn, err := txnOf(l.step(ctx, "claim", rand.Text(), string(p.Scope), p.Collector, p.Source.Key, p.Run, asJSON{p}, mark, p.Kind.IsLeftover(), p.Replay != nil))
		if err != nil {
			return txns, err
		}
		txns = append(txns, txn)
	}
	return txns, nil
}

// Reclaim implements [ledger.Ledger].
func (l *Ledger) Reclaim(ctx context.Context, txnID int64) (ledger.Txn, error) {
	return txnOf(l.step(ctx, "reclaim", rand.Text(), txnID))
}

// KeepClaim implements [ledger.Ledger].
func (l *Ledger) KeepClaim(ctx context.Context, txnID int64, keep bool) error {
	return l.step(ctx, "keepClaim", txnID, keep).Err()
}

// Txn implements [ledger.Ledger].
func (l *Ledger) Txn(ctx context.Context, txnID int64) (ledger.Txn, error) {
	return txnOf(l.step(ctx, "batch", txnID))
}

// Txns implements [ledger.Ledger].
func (l *Ledger) Txns(ctx context.Context, scope batch.Scope) ([]ledger.Txn, error) {
	return txnsOf(l.step(ctx, "batches", string(scope)))
}

// Forget implements [ledger.Ledger].
func (l *Ledger) Forget(ctx context.Context, txnID int64) error {
	return l.step(ctx, "forget", txnID).Err()
}

// Cancel implements [ledger.Ledger].
func (l *Ledger) Cancel(ctx context.Context, txnID int64, reason string) error {
	return l.step(ctx, "cancel", txnID, reason).Err()
}

// ForgetRun implements [ledger.Ledger].
func (l *Ledger) ForgetRun(ctx context.Context, run int64) error {
	return l.step(ctx, "forgetRun", run).Err()
}

// ForgetMark implements [ledger.Ledger].
func (l *Ledger) ForgetMark(ctx context.Context, scope batch.Scope, collector string, mark agent.Mark) error {
	return l.step(ctx, "forgetMark", string(scope), collector, mark.Key, asJSON{mark}).Err()
}

// MoveScope implements [ledger.Ledger].
func (l *Ledger) MoveScope(ctx context.Context, from, to batch.Scope) error {
	return l.step(ctx, "moveScope", string(from), string(to), batch.KindReplay.Collector()).Err()
}
