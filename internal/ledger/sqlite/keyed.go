package sqlite

import (
	"bytes"
	"cmp"
	"context"
	"runtime"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/sync/errgroup"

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

// keysPerReader divides the reading for a flush, which would otherwise leave all cores but one idle.
const keysPerReader = 4000

// States implements [keyed.Store].
func (l *Ledger) States(ctx context.Context, scope batch.Scope, log string, keys []string) ([]agent.State, error) {
	shares := slices.Collect(slices.Chunk(placesOf(keys), keysPerReader))
	found := make([][]agent.State, len(shares))
	var readers errgroup.Group
	readers.SetLimit(runtime.GOMAXPROCS(0))
	for i, share := range shares {
		readers.Go(func() (err error) {
			// A context that can end would cost a goroutine for each pack.
			found[i], err = packs{scope, log}.find(l.db.Read(context.WithoutCancel(ctx)), share)
			return cmp.Or(err, context.Cause(ctx))
		})
	}
	if err := readers.Wait(); err != nil {
		return nil, err
	}
	return slices.Concat(found...), nil
}

// Keys implements [keyed.Store].
func (l *Ledger) Keys(ctx context.Context, scope batch.Scope, log, text string) (keys []string, _ error) {
	var slots []slot
	for stored, err := range sqldb.Select(l.db.Read(ctx), sqldb.AsIs[[]byte], `SELECT states FROM state_packs WHERE scope = ? AND agent = ?`, scope, log) {
		if err == nil && !bytes.Contains(stored, []byte(text)) {
			continue
		}
		if err == nil {
			slots, err = decodePack(slots[:0], stored)
		}
		if err != nil {
			return nil, err
		}
		for i := range slots {
			if strings.Contains(slots[i].key, text) {
				keys = append(keys, strings.Clone(slots[i].key))
			}
		}
	}
	return keys, nil
}

// Counts implements [keyed.Store].
func (l *Ledger) Counts(ctx context.Context, scope batch.Scope, prefix string) (map[string]int64, error) {
	type count struct {
		agent   string
		records int64
	}
	counts, err := sqldb.Collect(sqldb.Select(l.db.Read(ctx), func(c *count) []any { return []any{&c.agent, &c.records} },
		`SELECT agent, sum(n) FROM (SELECT agent, sum(untaken) n FROM chunks WHERE logged AND scope = ?1 AND agent BETWEEN ?2 AND ?3 GROUP BY agent
			UNION ALL SELECT agent, sum(records) FROM state_packs INDEXED BY open_state_packs
			WHERE scope = ?1 AND agent BETWEEN ?2 AND ?3 AND open_due IS NOT NULL GROUP BY agent)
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
	return packs{r.Scope, name}.change(tx, change.Drop, change.Keep)
}
