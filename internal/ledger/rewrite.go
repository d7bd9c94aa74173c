package ledger

import (
	"context"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/pkg/agent"
)

// Rewriter is the steps of whoever erases an identifier.
type Rewriter interface {
	// ReplaceMark changes a checkpoint but not its key, unless it has changed or its source has a part.
	ReplaceMark(ctx context.Context, scope batch.Scope, collector string, was, now agent.Mark) error
	// Purge leaves nothing of what has been changed or removed in the files that the driver itself writes.
	Purge(ctx context.Context) error
}
