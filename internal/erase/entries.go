package erase

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"slices"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/state/keyed"
	"github.com/weir/weir/internal/store"
)

func (e *erasure) eraseEntries(ctx context.Context) error {
	var counted int64
	for content, err := range e.Store.Contents(ctx) {
		if err != nil {
			return err
		}
		isErased, err := e.eraseEntry(ctx, content)
		if errors.Is(err, store.ErrNotFound) {
			e.unsure = true
		} else if err != nil {
			return err
		}
		if isErased && content.ID != counted {
			counted = content.ID
			e.count(entries, 1)
			e.undelivered = e.undelivered || content.State == batch.EntryOpen
		}
	}
	return nil
}

// eraseEntry erases from one revision, and from the entry's description if that is the latest.
func (e *erasure) eraseEntry(ctx context.Context, was store.Content) (isErased bool, _ error) {
	described, isDescribed, err := e.replaceDescription(was.Entry)
	if err != nil {
		return false, err
	}
	// Another revision's turn may have changed the description, so only the latest writes it.
	isDescribed = isDescribed && was.Revision == was.Latest
	now := store.Revision{Entry: described, Next: rand.Int64N(1<<62) + 1}
	found, err := e.copyContent(ctx, was, new(store.Revision), io.Discard)
	if err != nil {
		return false, err
	}
	isDropped := false
	if !found.Any() && holdsBytes(was.Entry) {
		if isDropped, err = e.judgeWrapped(ctx, was); err != nil {
			return false, err
		}
	}
	isOpen := was.State == batch.EntryOpen
	switch {
	case !found.Any() && !isDescribed && !isDropped:
		return false, nil
	case isOpen && was.BoundTo != "":
		e.leave("ECS entry %d is being replayed; let that end", was.ID)
		return false, nil
	case isOpen && found.Packed:
		e.leave("ECS entry %d has the value in packed digits, where no stand-in fits; replay or discard it", was.ID)
		return false, nil
	}
	if found.Any() && holdsBytes(was.Entry) {
		e.undecoded = append(e.undecoded, was.ID)
	}
	if isDropped {
		e.dropped = append(e.dropped, was.ID)
	}
	if e.dry {
		return true, nil
	}

	if err := e.noteBatches(ctx, was.Attempt.TxnID, was.ReplayedBy); err != nil {
		return false, err
	}
	if found.Any() || isDropped {
		if err := e.stage(ctx, was, &now, isDropped); err != nil {
			return false, err
		}
	}
	err = e.Store.ReplaceContent(ctx, was, now)
	return err == nil, err
}

// judgeWrapped deals with bytes that may hide the value. They stay only while a replay would take them.
func (e *erasure) judgeWrapped(ctx context.Context, was store.Content) (isDropped bool, _ error) {
	content := e.open(ctx, was.Entry)
	defer content.Close()
	within, err := e.searchWrapped(content)
	if err != nil || within == holdsNothing {
		return false, err
	}
	if was.State != batch.EntryOpen || was.Revision != was.Latest {
		return true, nil
	}
	e.leave("ECS entry %d %s; replace its bytes by plain ones, or discard it", was.ID, within)
	return false, nil
}

// stage stores the content that an entry is to have.
func (e *erasure) stage(ctx context.Context, was store.Content, now *store.Revision, isDropped bool) (err error) {
	staged := &pieces{ctx: ctx, store: e.Store, of: was.Entry, as: now}
	now.Size = 0
	if isDropped {
		setCompression(now, "")
		_, err = io.WriteString(staged, dropped)
	} else {
		_, err = e.copyContent(ctx, was, now, staged)
	}
	if err != nil {
		return err
	}
	return staged.flush()
}

// setCompression leaves the description alone that the revision was made from.
func setCompression(now *store.Revision, method string) {
	if now.Batch != nil {
		now.Batch = new(*now.Batch)
		now.Batch.Compression = method
	}
}

// holdsBytes reports whether an entry's content is as its source had it, and not records.
func holdsBytes(entry batch.Entry) bool {
	if entry.Batch == nil {
		return entry.Kind == batch.RawEntry
	}
	return entry.Batch.Collector != "" && entry.Batch.Collector != batch.Inbox && !keyed.IsDeferredLog(entry.Batch.Collector)
}

func (e *erasure) replaceDescription(entry batch.Entry) (_ batch.Entry, isChanged bool, _ error) {
	now, isChanged, _, err := replaceIn(e, entry, isFreeText)
	now.TraceKey = e.traceKeys.Of(entry.TraceKey)
	return now, isChanged || now.TraceKey != entry.TraceKey, err
}

// pieces stages what is written to it as the next revision of an entry.
type pieces struct {
	ctx     context.Context
	store   store.ECS
	of      batch.Entry
	as      *store.Revision
	pending []byte
}

func (p *pieces) Write(data []byte) (int, error) {
	for some := range slices.Chunk(data, batch.PieceSize) {
		if len(p.pending)+len(some) > batch.PieceSize {
			if err := p.flush(); err != nil {
				return 0, err
			}
		}
		p.pending = append(p.pending, some...)
	}
	return len(data), nil
}

func (p *pieces) flush() error {
	piece := batch.Piece{Number: p.of.Number, Revision: p.as.Next, Part: p.as.Parts, Data: p.pending}
	p.as.Parts++
	p.as.Size += int64(len(p.pending))
	p.pending = nil
	return p.store.StageEntries(p.ctx, p.of.Attempt, []batch.Piece{piece})
}
