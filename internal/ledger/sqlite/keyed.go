package sqlite

import (
	"context"
	"slices"
	"time"
	"unicode"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/sqldb"
	"github.com/weir/weir/internal/state/keyed"
	"github.com/weir/weir/pkg/agent"
)

// StageChunk implements [keyed.Store].
func (l *Ledger) StageChunk(ctx context.Context, c batch.Chunk, data []byte) error {
	return l.db.WriteUnsynced(ctx, func(tx sqldb.Tx) error {
		l.mu.Lock()
		_, err := l.find(c.Attempt)
		l.mu.Unlock()
		if err != nil {
			return err
		}
		return tx.Exec(`INSERT OR IGNORE INTO chunks VALUES (?, ?, ?, false, ?, ?, ?, ?, ?)`,
			c.TxnID, c.Number, c.Index, c.Scope, c.Agent, c.Records, sqldb.JSON{Of: c}, data)
	})
}

// Chunks implements [keyed.Store].
func (l *Ledger) Chunks(ctx context.Context, scope batch.Scope, agent string, limit int) ([]batch.Chunk, error) {
	return sqldb.Collect(sqldb.Select(l.db.Read(ctx), sqldb.AsJSON[batch.Chunk],
		`SELECT chunk FROM chunks WHERE logged AND scope = ? AND agent = ? ORDER BY txn, part LIMIT ?`, scope, agent, limit))
}

const ofChunk = ` WHERE txn = ? AND attempt = ? AND part = ?`

// ChunkData implements [keyed.Store].
func (l *Ledger) ChunkData(ctx context.Context, id batch.ChunkID) (data []byte, err error) {
	found, err := l.db.Read(ctx).Get([]any{&data}, `SELECT data FROM chunks`+ofChunk, id.TxnID, id.Number, id.Index)
	if err == nil && !found {
		err = keyed.ErrNoChunk
	}
	return data, err
}

type storedState struct {
	agent.State
	due int64
}

func (l *Ledger) states(ctx context.Context, condition string, args ...any) (states []agent.State, err error) {
	columns := func(s *storedState) []any { return []any{&s.Key, &s.Records, &s.due, &s.Data} }
	for s, err := range sqldb.Select(l.db.Read(ctx), columns, `SELECT key, records, due, data FROM states WHERE `+condition, args...) {
		if err != nil {
			return nil, err
		}
		s.Due = time.UnixMilli(s.due).UTC()
		states = append(states, s.State)
	}
	return states, nil
}

// keysPerQuery keeps the number of parameters small.
const keysPerQuery = 200

// States implements [keyed.Store].
func (l *Ledger) States(ctx context.Context, scope batch.Scope, agent string, keys []string) (all []agent.State, err error) {
	for some := range slices.Chunk(keys, keysPerQuery) {
		args := sqldb.Args{scope, agent}
		condition := `scope = $1 AND agent = $2 AND key IN ` + sqldb.List(&args, some)
		found, err := l.states(ctx, condition, args...)
		all = append(all, found...)
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

// Keys implements [keyed.Store].
func (l *Ledger) Keys(ctx context.Context, scope batch.Scope, agent, text string) ([]string, error) {
	return sqldb.Collect(sqldb.Select(l.db.Read(ctx), func(key *string) []any { return []any{key} },
		`SELECT key FROM states WHERE scope = ? AND agent = ? AND instr(key, ?) > 0`, scope, agent, text))
}

// DueStates implements [keyed.Store].
func (l *Ledger) DueStates(ctx context.Context, scope batch.Scope, agent string, which keyed.Due) ([]agent.State, error) {
	return l.states(ctx, `scope = ? AND agent = ? AND open = ? AND due <= ? ORDER BY due, id LIMIT ? OFFSET ?`,
		scope, agent, which.Open, which.Until.UnixMilli(), which.Limit, which.Skip)
}

// Counts implements [keyed.Store].
func (l *Ledger) Counts(ctx context.Context, scope batch.Scope, prefix string) (map[string]int64, error) {
	type count struct {
		agent   string
		records int64
	}
	counts, err := sqldb.Collect(sqldb.Select(l.db.Read(ctx), func(c *count) []any { return []any{&c.agent, &c.records} },
		`SELECT agent, sum(n) FROM (SELECT agent, sum(untaken) n FROM chunks WHERE logged AND scope = ?1 AND agent BETWEEN ?2 AND ?3 GROUP BY agent
			UNION ALL SELECT agent, sum(records) FROM states INDEXED BY states_by_due WHERE scope = ?1 AND agent BETWEEN ?2 AND ?3 GROUP BY agent)
		GROUP BY agent HAVING sum(n) > 0`, scope, prefix, prefix+string(unicode.MaxRune)))
	byLog := map[string]int64{}
	for _, c := range counts {
		byLog[c.agent] = c.records
	}
	return byLog, err
}

// logChunks adds the winner's chunks to their logs. Forget removes the rest.
func logChunks(tx sqldb.Tx, r *row) error {
	return tx.Exec(`UPDATE chunks SET logged = true WHERE txn = ? AND attempt = ? AND agent != ''`, r.Attempt.TxnID, r.Attempt.Number)
}

func changeState(tx sqldb.Tx, r *row) (err error) {
	change, name := r.Effects.StateChange, r.Source.Key
	for _, c := range change.Chunks {
		if c.Taken == c.Records {
			err = tx.Exec(`DELETE FROM chunks`+ofChunk, c.TxnID, c.Number, c.Index)
		} else {
			err = tx.Exec(`UPDATE chunks SET untaken = ?, chunk = ?`+ofChunk, c.Records-c.Taken, sqldb.JSON{Of: c}, c.TxnID, c.Number, c.Index)
		}
		if err != nil {
			return err
		}
	}
	err = sqldb.ExecEach(tx, `DELETE FROM states WHERE scope = ? AND agent = ? AND key = ?`, change.Drop, func(key string) []any {
		return []any{r.Scope, name, key}
	})
	if err != nil {
		return err
	}
	return sqldb.ExecEach(tx, `INSERT INTO states VALUES (NULL, ?1, ?2, ?3, ?4 > 0, ?4, ?5, ?6)
		ON CONFLICT DO UPDATE SET open = ?4 > 0, records = ?4, due = ?5, data = ?6`, change.Keep, func(s agent.State) []any {
		return []any{r.Scope, name, s.Key, s.Records, s.Due.UnixMilli(), s.Data}
	})
}
