package processor

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/agent"
)

func (h host) queue() (agent.Queue, error) {
	queue := agent.Queue{Claimed: h.txn.At, Oldest: h.txn.Attempt.TxnID}
	txns, err := h.Ledger.Txns(h.ctx, h.txn.Scope)
	for _, b := range txns {
		if b.State != ledger.Published {
			queue.Oldest = min(queue.Oldest, b.Attempt.TxnID)
		}
	}
	return queue, err
}

// checkReceiver notices one that has lost what it was sent before this batch, as by a restore from
// a backup. It follows the sending, so that no loss falls between one check and the next.
func (a *attempt) checkReceiver(ctx context.Context, sender string, delivery agent.Delivery) error {
	if a.run.Standalone || !a.pipeline.Remembers(sender) { // such a run waits for no store
		return nil
	}
	receipts := store.ReceiptsOf(a.txn.Scope)
	all, err := receipts.Read(ctx, a.Cache.Store)
	if err != nil {
		return err
	}
	now := store.Receipt{Place: delivery.Location[:max(strings.LastIndex(delivery.Location, "/"), 0)], TxnID: a.txn.Attempt.TxnID}
	if last := all[sender]; last.Place == now.Place {
		kept, err := a.pipeline.LastKept(ctx, sender, last.TxnID)
		if err == nil && kept != last.TxnID {
			err = a.recordLostBatches(ctx, sender, last, kept)
		}
		if err != nil {
			return err
		}
	}
	return receipts.Change(ctx, a.Cache.Store, func(all map[string]store.Receipt) error {
		all[sender] = now
		return nil
	})
}

func (a *attempt) recordLostBatches(ctx context.Context, sender string, last store.Receipt, kept int64) error {
	lost := store.Unread{
		Collector: sender, ID: fmt.Sprint("batch ", last.TxnID), Source: last.Place, Since: time.Now().UTC(), Lasting: true,
		Reason: fmt.Sprintf("has lost the batches after %d, up to %d, as by a restore from a backup; weir audit has their sources, so load those again", kept, last.TxnID),
	}
	err := store.UnreadOf(a.txn.Scope).Change(ctx, a.Cache.Store, func(all map[string]store.Unread) error {
		all[lost.Key()] = lost
		return nil
	})
	if err != nil {
		return err
	}
	return a.run.Announce(ctx, a.Bus, batch.Event{Type: batch.TypeAlert, Level: batch.Warning, Agent: sender, Message: lost.Source + " " + lost.Reason})
}
