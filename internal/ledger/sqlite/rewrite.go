package sqlite

import (
	"bytes"
	"context"
	"iter"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/sqldb"
	"github.com/weir/weir/internal/state/keyed"
	"github.com/weir/weir/pkg/agent"
)

// Logs implements [keyed.Rewriter].
func (l *Ledger) Logs(ctx context.Context, scope batch.Scope) ([]string, error) {
	return sqldb.Collect(sqldb.Select(l.db.Read(ctx), sqldb.AsIs[string],
		`SELECT agent FROM chunks WHERE logged AND scope = ?1 UNION SELECT agent FROM states WHERE scope = ?1 ORDER BY 1`, scope))
}

// AllStates implements [keyed.Rewriter].
func (l *Ledger) AllStates(ctx context.Context, scope batch.Scope, log string) iter.Seq2[agent.State, error] {
	return func(yield func(agent.State, error) bool) {
		for least := ""; ; {
			states, err := l.states(ctx, `scope = ? AND agent = ? AND key >= ? ORDER BY key LIMIT ?`, scope, log, least, keysPerQuery)
			if err != nil {
				yield(agent.State{}, err)
			}
			if len(states) == 0 {
				return
			}
			for _, state := range states {
				if !yield(state, nil) {
					return
				}
			}
			least = states[len(states)-1].Key + "\x00"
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
			if err := rewriteState(tx, scope, log, s); err != nil {
				return err
			}
		}
		return nil
	})
}

func rewriteState(tx sqldb.Tx, scope batch.Scope, log string, s keyed.StateRewrite) error {
	var id int64
	var data []byte
	found, err := tx.Get([]any{&id, &data}, `SELECT id, data FROM states WHERE scope = ? AND agent = ? AND key = ? AND records = ?`, scope, log, s.Was.Key, s.Was.Records)
	if err != nil {
		return err
	} else if !found || !bytes.Equal(data, s.Was.Data) {
		return keyed.ErrChanged
	}
	return changeOne(tx, `UPDATE OR IGNORE states SET key = ?, due = ?, data = ? WHERE id = ?`, s.Now.Key, s.Now.Due.UnixMilli(), s.Now.Data, id)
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
