package erase

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/internal/record/standin"
	"github.com/weir/weir/internal/state/keyed"
	"github.com/weir/weir/pkg/agent"
)

const (
	// maxRewrite bounds the memory of one log's changes, which must all be made at once.
	maxRewrite = 256 << 20
	// flushPatience is how long a moment is sought at which a log has no flush.
	flushPatience = 5 * time.Second
)

func (e *erasure) eraseState(ctx context.Context) error {
	for _, scope := range e.sortedScopes() {
		logs, err := e.Ledger.Logs(ctx, scope)
		if err != nil {
			return err
		}
		for _, name := range logs {
			if err := e.newLog(scope, name).erase(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// log is one that is being read, with the changes that it needs.
type log struct {
	*erasure
	scope   batch.Scope
	name    string
	layouts []standin.Layout

	changes keyed.Rewrite
	size    int
	// moved holds the new keys of states that follow others, and changed the keys that are in changes.
	moved   map[string]string
	changed map[string]bool
	// things counts the states and items that hold the value, and waiting the records that those stand for.
	things  int
	waiting int64
	// obstacle says why it must stay as it is.
	obstacle string
}

func (e *erasure) newLog(scope batch.Scope, name string) *log {
	l := &log{erasure: e, scope: scope, name: name, moved: map[string]string{}, changed: map[string]bool{}}
	for _, layout := range e.Layouts {
		l.layouts = append(l.layouts, layout(e.replacer))
	}
	return l
}

func (l *log) erase(ctx context.Context) error {
	// Chunks come first, since a flush moves what they hold into states.
	for _, read := range []func(context.Context) error{l.readCommon, l.readChunks, l.readStates, l.readMoved} {
		if err := read(ctx); err != nil {
			return err
		}
	}
	if l.things > 0 && (l.name == batch.Inbox || keyed.IsDeferredLog(l.name)) {
		l.obstacle = "records with the value have yet to pass its agents; run the workflow"
	}
	if l.size > maxRewrite {
		l.obstacle = "too much of what waits there holds the value; let it go with weir aggregates flush"
	}
	for _, layout := range l.layouts {
		l.obstacle = cmp.Or(l.obstacle, layout.Obstacle())
	}
	if l.obstacle == "" && l.things > 0 {
		if err := l.write(ctx); err != nil {
			return err
		}
	}
	if l.obstacle != "" {
		l.leave("%s of %s: %s", l.name, l.scope.Workflow(), l.obstacle)
	}
	return nil
}

func (l *log) write(ctx context.Context) (err error) {
	if !l.dry {
		err = l.rewrite(ctx)
	}
	switch {
	case errors.Is(err, keyed.ErrFlushing):
		l.obstacle = "a flush of it is unfinished; run the workflow until that has ended"
	case errors.Is(err, keyed.ErrChanged):
		l.unsure = true
	case err != nil:
		return err
	default:
		l.count(states, l.things)
		l.undelivered = l.undelivered || l.waiting > 0
	}
	return nil
}

func (l *log) rewrite(ctx context.Context) error {
	if err := l.noteScope(ctx, l.scope); err != nil {
		return err
	}
	for _, chunk := range l.changes.Chunks {
		if err := l.noteBatches(ctx, chunk.TxnID); err != nil {
			return err
		}
	}
	for began := time.Now(); ; {
		err := l.Ledger.Rewrite(ctx, l.scope, l.name, l.changes)
		if !errors.Is(err, keyed.ErrFlushing) || time.Since(began) > flushPatience {
			return err
		}
		if err := retry.Sleep(ctx, pollInterval); err != nil {
			return err
		}
	}
}

// readCommon shows the layouts the state that all keys share.
func (l *log) readCommon(ctx context.Context) error {
	common, err := keyed.StateOf(ctx, l.Ledger, l.scope, l.name, "")
	if common.Data != nil {
		l.replace(common)
	}
	return err
}

// replace returns a state or a partial with the stand-in, and whether that differs.
func (l *log) replace(was agent.State) (_ agent.State, differs bool) {
	if was.Key != "" && !l.replacer.MayBeIn([]byte(was.Key)) && !l.replacer.MayBeIn(was.Data) {
		return was, false
	}
	for _, layout := range l.layouts {
		if kept := (standin.Kept{State: was}); layout.Replace(&kept) {
			maps.Copy(l.moved, kept.Moved)
			return kept.State, kept.Key != was.Key || !bytes.Equal(kept.Data, was.Data)
		}
	}
	if l.replacer.MayBeIn([]byte(was.Key)) || l.replacer.MayBeIn(was.Data) {
		l.obstacle = "only the agent itself knows how its state is written; let that go with weir aggregates flush"
	}
	return was, false
}

func (l *log) readChunks(ctx context.Context) error {
	chunks, err := l.Ledger.Chunks(ctx, l.scope, l.name, math.MaxInt32)
	if err != nil {
		return err
	}
	for _, chunk := range chunks {
		data, err := l.Ledger.ChunkData(ctx, chunk.ChunkID)
		if errors.Is(err, keyed.ErrNoChunk) { // it has been flushed
			continue
		} else if err != nil {
			return err
		}
		if err := l.readChunk(chunk, data); err != nil {
			return err
		}
	}
	return nil
}

func (l *log) readChunk(chunk batch.Chunk, data []byte) error {
	before := l.things
	var items []byte
	for was, err := range keyed.Items(data) {
		if err != nil {
			return err
		}
		item, err := l.replaceItem(was)
		if err != nil {
			return err
		}
		if differ(was, item) {
			l.things++
			l.waiting += item.Records
		}
		items = keyed.Append(items, item)
	}
	if l.things > before && l.size <= maxRewrite {
		data = keyed.Compress(items)
		chunk.Stored = int64(len(data))
		l.changes.Chunks = append(l.changes.Chunks, keyed.ChunkRewrite{Chunk: chunk, Data: data})
		l.size += len(data)
	}
	return nil
}

func (l *log) replaceItem(item keyed.Item) (keyed.Item, error) {
	if item.Kind == keyed.Partial {
		partial, _ := l.replace(agent.State{Key: item.Key, Records: item.Records, Data: item.Data})
		item.Key, item.Data = partial.Key, partial.Data
		return item, nil
	}
	return l.replaceRecord(item, nil)
}

func (l *log) readStates(ctx context.Context) error {
	for was, err := range l.Ledger.AllStates(ctx, l.scope, l.name) {
		if err != nil {
			return err
		}
		if l.changed[was.Key] {
			continue
		}
		if now, differs := l.replace(was); differs {
			l.things++
			l.waiting += now.Records
			l.add(was, now)
		}
	}
	return nil
}

func (l *log) readMoved(ctx context.Context) error {
	moved, err := l.Ledger.States(ctx, l.scope, l.name, slices.Collect(maps.Keys(l.moved)))
	for _, was := range moved {
		now := was
		now.Key = l.moved[was.Key]
		l.add(was, now)
	}
	return err
}

func (l *log) add(was, now agent.State) {
	if l.size <= maxRewrite {
		l.changes.States = append(l.changes.States, keyed.StateRewrite{Was: was, Now: now})
		l.changed[was.Key] = true
		l.size += len(was.Data) + len(now.Data)
	}
}
