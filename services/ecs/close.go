package ecs

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/ledger/ship"
	"github.com/weir/weir/internal/state/keyed"
	"github.com/weir/weir/pkg/agent"
)

// These keep a closing batch, and so its commit, short.
const (
	maxChunks = 4000
	maxKeys   = 8000
	maxSize   = 32 << 20
)

// defaultEvery is how long a record waits for its file in a run that watches, unless roll says.
const defaultEvery = 5 * time.Minute

// moment says what may close.
type moment struct {
	// until is as in [agent.Group].
	until time.Time
	// ending means that no more records will come in this run.
	ending bool
	// flushing means that no file waits for its time.
	flushing bool
}

func (c *Collection) closeAtEnd(ctx context.Context) (step, error) {
	at := moment{until: c.run.Started, ending: true}
	switch request := c.run.Replay; {
	case c.FlushAtEnd || request != nil && request.Flush:
		at.until, at.flushing = at.until.AddDate(100, 0, 0), true
	case request != nil || c.run.Rerate != nil: // it has read no new source, so only what waits for no time may close
		at.until = agent.AtOnce
	}
	return c.closeDue(ctx, at)
}

func (c *Collection) closeAtStop(ctx context.Context) (step, error) {
	return c.closeDue(ctx, moment{ending: true, flushing: c.run.Watch})
}

// closeDue sends at most one closing batch for each holder, upstream first.
func (c *Collection) closeDue(ctx context.Context, at moment) (all step, err error) {
	for _, holder := range c.run.Workflow.Plan.Holders() {
		last, err := c.closeFor(ctx, holder, at)
		if errors.Is(err, keyed.ErrNoChunk) || errors.Is(err, ship.ErrSourceGone) || errors.Is(err, ship.ErrContested) {
			last, err = othersAtWork, nil
		}
		all = max(all, last)
		if err != nil {
			return noneLeft, err
		} else if last != noneLeft { // more is on its way to those downstream
			at = moment{}
		}
	}
	return all, nil
}

// closing is a closing batch that is being planned.
type closing struct {
	batch.Flush
	states []agent.State
	// more means that it leaves something that could be closed now.
	more bool
}

func (c *Collection) closeFor(ctx context.Context, holder engine.Holder, at moment) (step, error) {
	// The mark is read first, so the claim is refused if anything below is out of date.
	marks, err := c.Ledger.Marks(ctx, c.run.Scope, batch.KindFlush.Collector())
	if err != nil {
		return noneLeft, err
	}
	log, err := c.State.Chunks(ctx, c.run.Scope, holder.Name, maxChunks)
	var plan closing
	switch {
	case err != nil:
	case holder.Aggregates:
		plan, err = c.planFold(ctx, holder.Name, log, at.until)
	case holder.Roll != nil:
		plan = planFile(holder.Roll, log, at)
	default:
		plan = planInbox(log)
	}
	if err != nil || len(plan.Chunks)+len(plan.states) == 0 {
		return noneLeft, err
	}
	txnID, err := c.shipper.Claim(ctx, c.claimOf(holder.Name, plan), ship.MarksByKey(marks)[holder.Name])
	if err == nil {
		_, err = c.shipper.Deliver(ctx, txnID)
	}
	if plan.more && (len(plan.Chunks) > 0 || !at.flushing || !c.failedAll) { // to a flush, what has failed is still due
		return sent, err
	}
	return noneLeft, err
}

func planInbox(log []batch.Chunk) (plan closing) {
	for size := int64(0); len(plan.Chunks) < len(log) && size < maxSize; {
		size, plan.Chunks = size+log[len(plan.Chunks)].Size, log[:len(plan.Chunks)+1]
	}
	plan.more = len(plan.Chunks) < len(log) || len(log) == maxChunks
	return plan
}

// planFile takes enough records for one file, if that is due. Only the encoder knows their
// size in it, so it is offered several times as many bytes.
func planFile(roll *engine.Roll, log []batch.Chunk, at moment) (plan closing) {
	var records, size int64
	for i := 0; i < len(log) && !roll.IsFull(records, size/4); i++ {
		left := log[i].Records - log[i].Taken
		records = records + left
		size = size + log[i].Size*left/log[i].Records
		plan.Chunks = log[:i+1]
	}
	every := roll.Every
	if every == 0 && !at.ending {
		every = defaultEvery
	}
	if len(log) == 0 || !roll.IsFull(records, size) && len(log) < maxChunks && !at.flushing && time.Since(log[0].Time) < every {
		return closing{}
	}
	plan.more = true
	return plan
}

// planFold takes the oldest partials, with the states of their keys. Nothing closes before
// the batch that takes the last of them, which is also given what is due.
func (c *Collection) planFold(ctx context.Context, name string, log []batch.Chunk, until time.Time) (plan closing, err error) {
	keys := map[string]bool{}
	for size := int64(0); len(plan.Chunks) < len(log) && len(keys) < maxKeys && size < maxSize; {
		chunk := log[len(plan.Chunks)]
		if err := c.addKeys(ctx, keys, chunk); err != nil {
			return plan, err
		}
		size, plan.Chunks = size+chunk.Size, log[:len(plan.Chunks)+1]
	}
	plan.more = len(plan.Chunks) < len(log) || len(log) == maxChunks
	if !plan.more && !until.IsZero() {
		plan.Until = until
		expired := slices.MinFunc([]time.Time{until, time.Now()}, time.Time.Compare)
		for _, which := range []keyed.Due{{Open: true, Until: until, Limit: maxKeys}, {Until: expired, Limit: maxKeys}} {
			due, err := c.State.DueStates(ctx, c.run.Scope, name, which)
			if err != nil {
				return plan, err
			}
			plan.states = append(plan.states, due...)
			plan.more = plan.more || len(due) == maxKeys
		}
	}
	if len(plan.Chunks)+len(plan.states) == 0 {
		return plan, nil
	}
	keys[""] = true
	for _, state := range plan.states {
		delete(keys, state.Key)
	}
	others, err := c.State.States(ctx, c.run.Scope, name, slices.Sorted(maps.Keys(keys)))
	plan.states = append(plan.states, others...)
	return plan, err
}

func (c *Collection) addKeys(ctx context.Context, keys map[string]bool, chunk batch.Chunk) error {
	data, err := c.State.ChunkData(ctx, chunk.ChunkID)
	if err != nil {
		return err
	}
	for item, err := range keyed.Items(data) {
		keys[item.Key] = true
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *Collection) claimOf(holder string, plan closing) batch.Part {
	var items []byte
	for _, state := range plan.states {
		items = keyed.Append(items, keyed.Item{Kind: keyed.State, Records: state.Records, Key: state.Key, Data: state.Data})
	}
	c.states = nil
	if items != nil {
		c.states = keyed.Compress(items)
	}
	// The note tells this batch from any other of the holder, and so does the mark that it leaves.
	source := agent.Source{Key: holder, Name: holder, Note: []byte(rand.Text()), Size: int64(len(c.states)), Compression: keyed.Compression}
	kind := batch.KindFlush
	if holder == batch.Inbox {
		kind, source.Name = batch.KindInbox, batch.InboxSource
	}
	for _, chunk := range plan.Chunks {
		source.Size += chunk.Stored
	}
	c.Found(source.Size)
	return batch.Part{Kind: kind, Collector: kind.Collector(), Source: source, Flush: &plan.Flush}
}

// openChunks returns the bytes of the closing batch that is under way.
func (c *Collection) openChunks(ctx context.Context, chunks []batch.Chunk) io.ReadCloser {
	log := keyed.Join(chunks, func(chunk batch.Chunk) ([]byte, error) {
		data, err := c.State.ChunkData(ctx, chunk.ChunkID)
		if errors.Is(err, keyed.ErrNoChunk) {
			err = fmt.Errorf("another batch has closed the records: %w", fs.ErrNotExist)
		}
		return data, err
	})
	return io.NopCloser(bufio.NewReader(io.MultiReader(log, bytes.NewReader(c.states))))
}
