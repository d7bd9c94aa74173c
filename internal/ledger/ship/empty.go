package ship

import (
	"context"
	"errors"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/ledger"
)

// Committer is the part of a ledger that CommitEmpty needs.
type Committer interface {
	ledger.Claims
	ledger.Attempts
}

// CommitEmpty takes an empty part through the whole protocol, with no processor. Once that has committed, no
// copy of its source's bytes can, so dispose may let go of them. It returns ErrContested if the source is under way.
func CommitEmpty(ctx context.Context, ldg Committer, part batch.Part, dispose func() error) error {
	claimed, err := ldg.Claim(ctx, []batch.Part{part}, nil)
	if errors.Is(err, ledger.ErrFull) {
		return ErrContested
	} else if err != nil {
		return contested(err)
	}
	txnID := claimed[0].Attempt.TxnID
	leased, err := ldg.Lease(ctx, part.By, txnID)
	if err != nil {
		return contested(err)
	}
	if _, err := ldg.Commit(ctx, ledger.Commit{Attempt: leased[0].Attempt, Effects: batch.Effects{Done: true}}); err != nil {
		return contested(err)
	}
	if err := dispose(); err != nil {
		return err
	}
	return errors.Join(ldg.MarkPublished(ctx, txnID), ldg.Forget(ctx, txnID))
}
