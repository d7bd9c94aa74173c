package control

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/format/jsonl"
	"github.com/weir/weir/internal/record/codec"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/wire"
	"github.com/weir/weir/pkg/client"
	"github.com/weir/weir/pkg/udr"
)

// maxShown is the most bytes of what is no record that an answer holds.
const maxShown = 4 << 10

// CountEntries counts the entries that match, by code.
func (s *Service) CountEntries(ctx context.Context, q client.EntryQuery) (map[string]int64, error) {
	chosen, byCode := queryOf(q), map[string]int64{}
	if len(chosen.where) == 0 {
		counts, err := s.Store.CountEntries(ctx, chosen.Filter)
		for _, count := range counts {
			byCode[count.Code] += count.Entries
		}
		return byCode, err
	}
	for entry, err := range s.selected(ctx, chosen) {
		if err != nil {
			return nil, err
		}
		byCode[entry.Cause().Code]++
	}
	return byCode, nil
}

// Entries yields the entries that match.
func (s *Service) Entries(ctx context.Context, q client.EntryQuery) iter.Seq2[client.Entry, error] {
	return s.entries(ctx, q, store.Page{})
}

func (s *Service) entries(ctx context.Context, q client.EntryQuery, page store.Page) iter.Seq2[client.Entry, error] {
	chosen, contents := queryOf(q), &contentReader{store: s.Store}
	chosen.Page, chosen.WithData = page, q.WithContent
	return func(yield func(client.Entry, error) bool) {
		for stored, err := range s.selected(ctx, chosen) {
			entry := wire.Entry(stored)
			if err == nil && q.WithContent && stored.Kind != batch.BatchEntry {
				entry.Content, err = contents.read(ctx, stored)
			}
			if !yield(entry, err) || err != nil {
				return
			}
		}
	}
}

type contentReader struct {
	store   store.ECS
	records codec.Decoder
	json    jsonl.Printer
}

func (c *contentReader) read(ctx context.Context, entry batch.Entry) (content client.Content, err error) {
	if entry.Kind != batch.RecordEntry {
		for piece, err := range c.store.Content(ctx, entry) {
			piece = piece[:min(len(piece), maxShown)]
			return client.Content{Text: string(piece), Bytes: piece}, err
		}
		return content, nil
	}
	record, err := readRecord(ctx, c.store, &c.records, entry)
	if err != nil {
		return content, fmt.Errorf("entry %d: %w", entry.ID, err)
	}
	return contentOf(&c.json, record), nil
}

// contentOf shows a record as text if JSON cannot spell it, as with an infinite float.
func contentOf(printer *jsonl.Printer, record *udr.Record) client.Content {
	spelled, err := printer.Append(nil, record)
	if err != nil {
		return client.Content{Text: record.String()}
	}
	return client.Content{Record: spelled}
}

func (s *Service) findEntry(ctx context.Context, id int64) (batch.Entry, error) {
	for entry, err := range s.selected(ctx, queryOf(client.EntryQuery{Selection: client.Selection{IDs: []int64{id}}, State: "all"})) {
		return entry, err
	}
	return batch.Entry{}, missing("there is no entry %d", id)
}

func (s *Service) entry(ctx context.Context, id int64) (detail client.EntryDetail, err error) {
	entry, err := s.findEntry(ctx, id)
	if err != nil {
		return detail, err
	}
	contents := &contentReader{store: s.Store}
	detail.Entry = wire.Entry(entry)
	if detail.Content, err = contents.read(ctx, entry); err == nil && entry.Revision != 0 {
		original := entry
		original.Revision, detail.Original = 0, new(client.Content)
		*detail.Original, err = contents.read(ctx, original)
	}
	for err == nil {
		var happened []client.Happening
		if happened, err = s.historyOf(ctx, entry); err == nil {
			detail.History = slices.Concat(happened, detail.History)
			entry, err = s.Store.Parent(ctx, entry)
		}
	}
	if errors.Is(err, store.ErrNotFound) {
		err = nil
	}
	return detail, err
}

func (s *Service) historyOf(ctx context.Context, entry batch.Entry) ([]client.Happening, error) {
	history := []client.Happening{{
		Time: entry.Time, Entry: entry.ID, Action: "rejected",
		Detail: fmt.Sprintf("by %s in run %d: %s: %s", entry.Agent, entry.Run, entry.Cause().Code, entry.Cause().Message),
	}}
	changes, err := s.Store.Changes(ctx, entry.ID)
	for _, change := range changes {
		history = append(history, client.Happening{Time: change.Time, Entry: entry.ID, Action: change.Action, User: change.User, Detail: change.Detail})
	}
	if entry.State != batch.EntryReplayed || err != nil {
		return history, err
	}
	replayed := client.Happening{Time: entry.Closed, Entry: entry.ID, Action: "replayed", Detail: "by another workflow's collector"}
	for audit, err := range s.Store.Audits(ctx, store.AuditFilter{TxnIDs: []int64{entry.ReplayedBy}}) {
		if err == nil {
			var replay store.Run
			replay, err = s.Store.Run(ctx, audit.Run)
			replayed.Time = audit.Committed
			replayed.User = replay.User
			replayed.Detail = fmt.Sprintf("in batch %d of run %d", audit.TxnID, audit.Run)
		}
		if err != nil {
			return nil, err
		}
	}
	return append(history, replayed), nil
}
