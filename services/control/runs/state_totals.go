package runs

import (
	"context"
	"fmt"
	"slices"

	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/state/keyed"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/workflow/plan"
)

// noteTotals notes in a run which outputs of totals repeat the use of another output. If that changes while an
// aggregate is open, its next totals are part one and part the other, and can no longer be added to anything.
func (g *StateGuard) noteTotals(ctx context.Context, record *store.Run, p *plan.Plan) error {
	last, err := run.Latest(ctx, g.Store, record.Scope)
	if err != nil {
		return err
	}
	buffered, err := keyed.Buffered(ctx, g.State, record.Scope)
	if err != nil {
		return fmt.Errorf("count the buffered records: %w", err)
	}
	record.Totals = map[string]bool{}
	record.MixedTotals = slices.Clone(last.MixedTotals)
	for _, n := range p.Nodes {
		if n.Delivery == nil || !n.Delivery.IsDerived {
			continue
		}
		record.Totals[n.Name] = n.Delivery.CopyOf != ""
		isOpen := slices.ContainsFunc(p.Logs(), func(log keyed.Log) bool { return buffered[log.Name] > 0 && n.Follows(p.ReaderOf(log.Name)) })
		repeated, wasThere := last.Totals[n.Name]
		if isOpen && wasThere && repeated != record.Totals[n.Name] && !slices.Contains(record.MixedTotals, n.Name) {
			record.MixedTotals = append(record.MixedTotals, n.Name)
		}
	}
	return nil
}
