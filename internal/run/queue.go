package run

import (
	"cmp"
	"context"
	"crypto/rand"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/run/status"
)

// queueDelay is how late a process learns of the others' part of a realtime queue.
const queueDelay = 100 * time.Millisecond

// shareQueue keeps a realtime workflow's queue in step with the ledger until ctx ends. While
// that is away the queue stays as it was, and nothing can commit.
func (r *Run) shareQueue(ctx context.Context, ldg ledger.Scopes, statuses status.Store) {
	plan, id := r.Workflow.Plan, rand.Text()
	var told int
	var toldAt time.Time
	for retry.Sleep(ctx, queueDelay) == nil {
		queue, err := ldg.Queue(ctx, r.Scope)
		if local := plan.Queue().Local(); err == nil && (local != told || local > 0 && time.Since(toldAt) > batch.LeaseTime/3) {
			if err = status.TellRequests(ctx, statuses, r.Scope, id, local); err == nil {
				told, toldAt = local, time.Now()
			}
		}
		if err == nil && plan.Listens() {
			queue.Size, err = status.RequestsElsewhere(ctx, statuses, r.Scope, id)
		}
		if err == nil {
			plan.Queue().Learn(cmp.Or(queue.Limit, plan.Queue().QueueLimit()), queue.Size)
		}
	}
}
