package collector

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/sqldb"
	"github.com/weir/weir/internal/record/compression"
	"github.com/weir/weir/internal/record/stream"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/agent"
)

// cutKey starts the key to which the entries of a cut are bound.
const cutKey = store.CollectorKey + "(cut)/"

// errReplaying means that a source must wait for a replay of its entries.
var errReplaying = errors.New("the end of a replay of its entries")

// rewindAll prepares the ready sources that overlap what has been read, and has those wait that must.
func (p *pass) rewindAll(ctx context.Context, scan *agent.Scan) error {
	ready := scan.Ready[:0]
	for _, found := range scan.Ready {
		source, err := p.rewind(ctx, found)
		if err == nil && found.Earlier != nil {
			source.From, err = p.closeCut(ctx, found, source.From)
		}
		if err == nil && source.Repeated > source.From.Offset {
			source.From, err = stream.Amend(source.From, func(h *stream.History) { h.Repeated = max(h.Repeated, source.Repeated) })
		}
		switch {
		case errors.Is(err, errReplaying):
			scan.Waiting = append(scan.Waiting, agent.Wait{Name: found.Name, Reason: err.Error()})
		case errors.Is(err, fs.ErrNotExist): // the next scan sees how things stand
		case err != nil:
			return fmt.Errorf("%s: %w", found.Name, err)
		default:
			ready = append(ready, source)
		}
	}
	scan.Ready = ready
	return nil
}

// rewind has a source that goes on after what seemed its end start before the piece that this end cut.
func (p *pass) rewind(ctx context.Context, source agent.Source) (agent.Source, error) {
	if !source.Resumable || source.From.State == nil {
		return source, nil
	}
	history, err := stream.HistoryOf(source.From)
	cut := history.Cut
	if err != nil || cut == nil {
		return source, err
	}
	holds, goesOn, err := p.compare(ctx, source, cut)
	switch {
	case err != nil:
		return source, err
	case !holds:
		source.From, err = stream.Amend(source.From, func(h *stream.History) { h.Cut = nil })
		return source, err
	case !goesOn:
		return source, nil
	}
	var closes string
	dealtWith := cut.Delivered
	if !dealtWith {
		if closes, dealtWith, err = p.bindEntries(ctx, cut); err != nil {
			return source, err
		}
	}
	if source.Compression == "" {
		source.Size += source.From.Offset - cut.From.Offset
	}
	source.From, err = stream.Amend(cut.From, func(h *stream.History) { h.Overlap = overlapOf(cut, h.Overlap, closes, dealtWith) })
	return source, err
}

// closeCut returns from so that it closes the entries of a source's own cut, whose bytes another source has had whole.
func (p *pass) closeCut(ctx context.Context, source agent.Source, from agent.Position) (agent.Position, error) {
	own, err := stream.HistoryOf(*source.Earlier)
	other, otherErr := stream.HistoryOf(from)
	if err = cmp.Or(err, otherErr); err != nil || own.Cut == nil || own.Cut.Delivered || other.Cancelled != nil {
		return from, err
	}
	// The other source may have got no further.
	if other.Cut != nil && from.Offset <= own.Cut.Until || from.Offset < own.Cut.Until {
		return from, nil
	}
	if source.Compression == "" {
		source.Size += source.From.Offset - source.Earlier.Offset
	}
	source.From = *source.Earlier
	holds, _, err := p.compare(ctx, source, own.Cut)
	if err != nil || !holds {
		return from, err
	}
	closes, _, err := p.bindEntries(ctx, own.Cut)
	if err != nil {
		return from, err
	}
	return stream.Amend(from, func(h *stream.History) { h.Overlap.Closes = strings.TrimSpace(h.Overlap.Closes + " " + closes) })
}

// overlapOf adds a cut to what its start was known to overlap already.
func overlapOf(cut *stream.Cut, overlap stream.Overlap, closes string, dealtWith bool) stream.Overlap {
	overlap.Closes = closes
	overlap.Keys = append(overlap.Keys, cut.Keys...)
	switch {
	case cut.Cancelled && dealtWith:
		overlap.Refusal = fmt.Sprintf("%s, but its bytes up to %d were cancelled in batch %d, and have since been changed or replayed; "+
			"download this, take out what has been delivered, upload it and replay it, or replay it with --force if nothing has", batch.GoneOn, cut.Until, cut.TxnID)
	case dealtWith:
		overlap.Until, overlap.Delivered = cut.Until, true
	case !overlap.Delivered:
		overlap.Until = cut.Until
	}
	return overlap
}

// compare reports whether a source holds the bytes of a cut, and whether it has more. A collector
// has made sure of that unless the source is compressed.
func (p *pass) compare(ctx context.Context, source agent.Source, cut *stream.Cut) (holds, goesOn bool, _ error) {
	if source.Compression == "" && source.From.Offset == cut.Until {
		return true, source.Size > 0, nil
	}
	raw, err := p.agent.Open(ctx, source)
	if err != nil {
		return false, false, err
	}
	defer raw.Close()
	content := compression.NewReader(source.Compression, raw)
	if source.Compression != "" {
		_, _ = io.CopyN(io.Discard, content, source.From.Offset) // an error comes again below
	}
	end, err := stream.After(source.From, io.LimitReader(content, cut.Until-source.From.Offset))
	if err == nil {
		_, err = io.ReadFull(content, make([]byte, 1))
	}
	if err != nil && err != io.EOF && !errors.Is(err, compression.ErrDamaged) { //nolint:errorlint // only a bare EOF is the end
		return false, false, err
	}
	wasDamaged := source.From.Offset < cut.Until || cut.Cancelled && cut.From.Offset == cut.Until
	return end.Offset == cut.Until && end.Checksum == cut.Checksum, err == nil || wasDamaged, nil
}

// bindEntries takes the open entries of a cut for the batch that reads it again, and returns the key
// to which they are bound. If someone has changed or replayed one, it takes none.
func (p *pass) bindEntries(ctx context.Context, cut *stream.Cut) (key string, dealtWith bool, _ error) {
	key = fmt.Sprint(cutKey, cut.TxnID)
	var ids []int64
	for _, offset := range slices.Compact(slices.Clone(cut.Entries)) {
		open, dealtWith, err := p.follow(ctx, store.Filter{TxnID: cut.TxnID, Source: cut.Source, Offset: &offset})
		if err != nil || dealtWith {
			return "", dealtWith, err
		}
		for _, entry := range open {
			if entry.BoundTo != "" && entry.BoundTo != key {
				return "", false, errReplaying
			} else if entry.BoundTo == "" {
				ids = append(ids, entry.ID)
			}
		}
	}
	for _, id := range ids {
		if bound, err := p.Cache.Store.Bind(ctx, key, store.Filter{IDs: []int64{id}}, 1); err != nil || bound == 0 {
			return "", false, cmp.Or(err, errReplaying)
		}
	}
	return key, false, nil
}

// follow returns the open entries that stand for some of a batch, after any replays that have failed again.
func (p *pass) follow(ctx context.Context, which store.Filter) (open []batch.Entry, dealtWith bool, _ error) {
	which.States = []batch.EntryState{batch.EntryOpen, batch.EntryReplayed, batch.EntryDiscarded}
	entries, err := sqldb.Collect(p.Cache.Store.Entries(ctx, which))
	if err != nil || len(entries) == 0 { // a replay has delivered it, or nobody remembers
		return nil, true, err
	}
	for _, entry := range entries {
		switch {
		case entry.State == batch.EntryDiscarded:
		case entry.Revision != 0:
			return nil, true, nil
		case entry.State == batch.EntryOpen:
			open = append(open, entry)
		default:
			which.TxnID, which.Kinds = entry.ReplayedBy, nil
			if entry.Kind == batch.BatchEntry {
				which.Kinds = []batch.EntryKind{batch.BatchEntry}
			}
			later, dealtWith, err := p.follow(ctx, which)
			// What another source has read again is known by that one's mark.
			dealtWith = dealtWith && !strings.HasPrefix(entry.BoundTo, cutKey)
			if err != nil || dealtWith {
				return nil, dealtWith, err
			}
			open = append(open, later...)
		}
	}
	return open, false, nil
}
