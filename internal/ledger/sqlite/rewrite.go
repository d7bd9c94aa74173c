package sqlite

import (
	"bytes"
	"context"
	"iter"
	"math"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/sqldb"
	"github.com/weir/weir/internal/state/keyed"
	"github.com/weir/weir/pkg/agent"
)

// Logs implements [keyed.Rewriter].
func (l *Ledger) Logs(ctx context.Context, scope batch.Scope) ([]string, error) {
	return sqldb.Collect(sqldb.Select(l.db.Read(ctx), sqldb.AsIs[string],
		`SELECT agent FROM chunks WHERE logged AND scope = ?1 UNION SELECT agent FROM state_packs WHERE scope = ?1 ORDER BY 1`, scope))
}

// AllStates implements [keyed.Rewriter].
func (l *Ledger) AllStates(ctx context.Context, scope batch.Scope, log string) iter.Seq2[agent.State, error] {
	return func(yield func(agent.State, error) bool) {
		var p pack
		for least := int64(math.MinInt64); p.last < math.MaxInt64; least = p.last + 1 {
			if err := (packs{scope, log}).read(l.db.Read(ctx), least, &p); err != nil {
				yield(agent.State{}, err)
				return
			}
			for i := range p.slots {
				if !yield(p.slots[i].state(), nil) {
					return
				}
			}
		}
	}
}

// Rewrite implements [keyed.Rewriter].
func (l *Ledger) Rewrite(ctx context.Context, scope batch.Scope, log string, changes keyed.Rewrite) error {
	return l.db.Write(ctx, func(tx sqldb.Tx) error {
		isFlushing, err := tx.Get([]any{new(int)}, `SELECT 1 FROM batches`+ofSource+` AND batch ->> 'state' = 'open'`, scope, batch.KindFlush.Collector(), log)
		if err != nil {
			return err
		} else if isFlushing {
			return keyed.ErrFlushing
		}
		for _, c := range changes.Chunks {
			err := changeOne(tx, `UPDATE chunks SET chunk = ?, data = ?`+ofChunk+` AND untaken = ?`,
				sqldb.JSON{Of: c.Chunk}, c.Data, c.TxnID, c.Number, c.Index, c.Records-c.Taken)
			if err != nil {
				return err
			}
		}
		for _, s := range changes.States {
			if err := (packs{scope, log}).rewrite(tx, s); err != nil {
				return err
			}
		}
		return nil
	})
}

func (ps packs) rewrite(tx sqldb.Tx, s keyed.StateRewrite) error {
	found, err := ps.find(tx.Reader, placesOf([]string{s.Was.Key, s.Now.Key}))
	if err != nil {
		return err
	}
	if len(found) != 1 || found[0].Key != s.Was.Key || found[0].Records != s.Was.Records || !bytes.Equal(found[0].Data, s.Was.Data) {
		return keyed.ErrChanged
	}
	s.Now.Records = s.Was.Records
	return ps.change(tx, []string{s.Was.Key}, []agent.State{s.Now})
}

func changeOne(tx sqldb.Tx, statement string, args ...any) error {
	changed, err := tx.Count(statement, args...)
	if err == nil && changed != 1 {
		return keyed.ErrChanged
	}
	return err
}

// ReplaceMark implements [ledger.Rewriter].
func (l *Ledger) ReplaceMark(ctx context.Context, scope batch.Scope, collector string, was, now agent.Mark) error {
	return l.db.Exec(ctx, `UPDATE marks SET mark = ?5 WHERE scope = ?1 AND collector = ?2 AND source = ?3 AND mark = ?4 AND NOT EXISTS
		(SELECT 1 FROM batches WHERE scope = ?1 AND collector = ?2 AND source = ?3)`, scope, collector, was.Key, sqldb.JSON{Of: was}, sqldb.JSON{Of: now})
}

// Purge implements [ledger.Rewriter].
func (l *Ledger) Purge(ctx context.Context) error { return l.db.Purge(ctx) }
