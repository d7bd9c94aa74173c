package redis

import (
	"context"
	"crypto/aes"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/state/dedupe"
	"github.com/weir/weir/pkg/agent"
)

// KeepShipment implements [ledger.Ledger].
func (l *Ledger) KeepShipment(ctx context.Context, txnID int64, keep bool) error {
	return l.step(ctx, "keepShipment", txnID, keep).Err()
}

// Lease implements [ledger.Ledger].
func (l *Ledger) Lease(ctx context.Context, txnID int64, holder string) (ledger.Txn, error) {
	return batchOf(l.step(ctx, "lease", rand.Text(), txnID, holder))
}

// Renew implements [ledger.Ledger].
func (l *Ledger) Renew(ctx context.Context, attempt agent.Attempt, block int64) error {
	return l.step(ctx, "renew", attempt.TxnID, attempt.Number, block).Err()
}

// scrambler maps keys one to one onto keys that fill the buckets evenly, whatever an agent gives.
var scrambler, _ = aes.NewCipher(make([]byte, 16)) // the size is valid

// ClaimKeys implements [ledger.Ledger].
func (l *Ledger) ClaimKeys(ctx context.Context, attempt agent.Attempt, set dedupe.Set, claims []agent.KeyClaim) error {
	packed := make([]byte, 0, 28*len(claims))
	key := make([]byte, aes.BlockSize)
	for i, claim := range claims {
		seconds := math.NaN() // neither before nor after anything
		if !claim.Time.IsZero() {
			seconds = float64(claim.Time.Unix())
		}
		scrambler.Encrypt(key, claims[i].Key[:])
		packed = binary.BigEndian.AppendUint64(append(append(packed, key[:4]...), key...), math.Float64bits(seconds))
	}
	verdicts, err := l.step(ctx, "claimKeys", attempt.TxnID, attempt.Number, l.keyCalls.Add(1),
		set.Agent, math.Ceil(set.Window.Seconds()), set.Force, l.firstBuckets, packed).Text()
	for i := range len(verdicts) {
		claims[i].Verdict = agent.Verdict(verdicts[i])
	}
	return err
}

// Release implements [ledger.Ledger].
func (l *Ledger) Release(ctx context.Context, attempt agent.Attempt, failure *ledger.Failure) error {
	return l.step(ctx, "release", attempt.TxnID, attempt.Number, asJSON{failure}).Err()
}

// Commit implements [ledger.Ledger].
func (l *Ledger) Commit(ctx context.Context, attempt agent.Attempt, effects batch.Effects) (ledger.Txn, error) {
	if err := effects.Balance.Check(); err != nil {
		return ledger.Txn{}, err
	}
	// The claim cannot change after this look without ending the attempt.
	txn, err := l.Txn(ctx, attempt.TxnID)
	if errors.Is(err, ledger.ErrNotFound) {
		return ledger.Txn{}, batch.ErrFenced
	} else if err != nil {
		return ledger.Txn{}, err
	}
	var rest, mark any = "", ""
	if txn.LeavesMark() {
		mark = asJSON{txn.Mark(effects)}
	}
	if effects.Continue {
		rest = asJSON{txn.Rest(effects.Position)}
	}
	args := []any{
		attempt.TxnID, attempt.Number, asJSON{effects}, mark, effects.Done,
		rest, effects.Cancelled != "", effects.AbortAfter, packClosed(effects.StateChange),
	}
	for _, staged := range effects.Staged {
		if staged.Numbered {
			args = append(args, staged.Agent)
		}
	}
	return batchOf(l.step(ctx, "commit", args...))
}

// SetPublication implements [ledger.Ledger].
func (l *Ledger) SetPublication(ctx context.Context, txnID int64, staged int, was, now ledger.Publication) error {
	return l.step(ctx, "setPublication", txnID, fmt.Sprint(publicationField, staged), asJSON{was}, asJSON{now}).Err()
}

// MarkPublished implements [ledger.Ledger].
func (l *Ledger) MarkPublished(ctx context.Context, txnID int64) error {
	return l.step(ctx, "markPublished", txnID).Err()
}
