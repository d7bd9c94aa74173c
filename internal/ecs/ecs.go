// Package ecs is what operators do with rejected records and cancelled batches: select, show,
// edit, discard and upload them, and plan their replay. It must not know HTTP or the command
// line, and moves no record: services/ecs stores the entries and carries out the replays.
package ecs

import (
	"context"
	"errors"
	"fmt"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/format/jsonl"
	"github.com/weir/weir/internal/infra/refusal"
	"github.com/weir/weir/internal/ledger/ship"
	"github.com/weir/weir/internal/record/codec"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/client"
	"github.com/weir/weir/pkg/udr"
)

// Store is the part of the store that holds entries, their previews and their history.
type Store interface {
	store.ECS
	store.Events
	store.Documents
	run.Finder
}

// Reader finds and shows entries.
type Reader struct{ Store Store }

// Editor changes entries.
type Editor struct {
	Reader
	Ledger ship.Committer
	// Name is the execution name under which this process leases a batch.
	Name string
}

// Describe returns an entry as the API shows it, without its content.
func Describe(e batch.Entry) client.Entry {
	return client.Entry{
		ID: e.ID, Kind: string(e.Kind), State: string(e.State), Edited: e.Revision != 0, Tries: e.Tries,
		Workflow: e.Scope.Workflow(), Context: e.Scope.Context(), Run: e.Run, TxnID: e.Attempt.TxnID,
		Time: e.Time, Agent: e.Agent, ErrorCode: e.Cause(), Errors: e.Errors,
		Source: e.Source, Line: e.Line, Offset: e.Offset, Size: e.Size,
	}
}

// MaxShown is the most bytes of what is no record that an answer holds.
const MaxShown = 4 << 10

// CountEntries counts the entries that match, by code.
func (rd *Reader) CountEntries(ctx context.Context, q client.EntryQuery) (map[string]int64, error) {
	return rd.CountUpTo(ctx, q, 0)
}

// CountUpTo is CountEntries, but a search by a field ends after most entries, unless that is 0.
func (rd *Reader) CountUpTo(ctx context.Context, q client.EntryQuery, most int) (map[string]int64, error) {
	chosen, byCode := queryOf(q), map[string]int64{}
	if len(chosen.where) == 0 {
		counts, err := rd.Store.CountEntries(ctx, chosen.Filter)
		if err != nil {
			return nil, fmt.Errorf("count the entries: %w", err)
		}
		for _, count := range counts {
			byCode[count.Code] += count.Entries
		}
		return byCode, nil
	}
	chosen.Limit = most
	for entry, err := range rd.selected(ctx, chosen) {
		if err != nil {
			return nil, err
		}
		byCode[entry.Cause().Code]++
	}
	return byCode, nil
}

// Entries returns one page of the entries that match.
func (rd *Reader) Entries(ctx context.Context, q client.EntryQuery, page store.Page) (all []client.Entry, _ error) {
	chosen := queryOf(q)
	chosen.Page = page
	chosen.WithData = q.WithContent
	contents := &contentReader{store: rd.Store}
	for stored, err := range rd.selected(ctx, chosen) {
		if err != nil {
			return nil, err
		}
		entry := Describe(stored)
		if q.WithContent && stored.Kind != batch.BatchEntry {
			if entry.Content, err = contents.read(ctx, stored); err != nil {
				return nil, err
			}
		}
		all = append(all, entry)
	}
	return all, nil
}

type contentReader struct {
	store   store.ECS
	records codec.Decoder
}

func (c *contentReader) read(ctx context.Context, entry batch.Entry) (content client.Content, err error) {
	if entry.Kind != batch.RecordEntry {
		for piece, err := range c.store.Content(ctx, entry) {
			piece = piece[:min(len(piece), MaxShown)]
			return client.Content{Text: string(piece), Bytes: piece}, err
		}
		return content, nil
	}
	record, err := readRecord(ctx, c.store, &c.records, entry)
	if err != nil {
		return content, fmt.Errorf("entry %d: %w", entry.ID, err)
	}
	return ContentOf(record), nil
}

// ContentOf returns a record as JSON, or as text if JSON cannot hold it, as with an infinite float.
func ContentOf(record *udr.Record) client.Content {
	encoded, err := jsonl.Append(nil, record)
	if err != nil {
		return client.Content{Text: record.String()}
	}
	return client.Content{Record: encoded}
}

func (rd *Reader) findEntry(ctx context.Context, id int64) (batch.Entry, error) {
	for entry, err := range rd.selected(ctx, queryOf(client.EntryQuery{Selection: client.Selection{IDs: []int64{id}}, State: "all"})) {
		return entry, err
	}
	return batch.Entry{}, refusal.NotFound("there is no entry %d", id)
}

// Entry returns an entry with its content, and the history of it and of the entries that it came from.
func (rd *Reader) Entry(ctx context.Context, id int64) (detail client.EntryDetail, _ error) {
	entry, err := rd.findEntry(ctx, id)
	if err != nil {
		return detail, err
	}
	contents := &contentReader{store: rd.Store}
	detail.Entry = Describe(entry)
	detail.Revision = entry.Revision
	if detail.Content, err = contents.read(ctx, entry); err != nil {
		return detail, err
	}
	if entry.Revision != 0 {
		original := entry
		original.Revision = 0
		detail.Original = new(client.Content)
		if *detail.Original, err = contents.read(ctx, original); err != nil {
			return detail, err
		}
	}
	if detail.RejectedAgain, err = rd.successorsOf(ctx, entry); err != nil {
		return detail, err
	}
	lineage, err := rd.lineageOf(ctx, entry)
	if err != nil {
		return detail, err
	}
	for _, entry := range lineage {
		history, err := rd.historyOf(ctx, entry)
		if errors.Is(err, store.ErrNotFound) { // the run that replayed it has been pruned
			break
		} else if err != nil {
			return detail, err
		}
		detail.History = append(history, detail.History...)
	}
	return detail, nil
}

// maxSuccessors is the most that an entry names. Only a cancelled batch has more than a few.
const maxSuccessors = 20

// successorsOf returns the entries that the replay of one has left.
func (rd *Reader) successorsOf(ctx context.Context, entry batch.Entry) ([]int64, error) {
	if entry.ReplayedBy == 0 {
		return nil, nil
	}
	filter := queryOf(client.EntryQuery{State: "all"}).Filter
	filter.TxnID, filter.Limit = entry.ReplayedBy, maxSuccessors
	if entry.Batch == nil {
		filter.Source, filter.Offset = entry.Source, &entry.Offset
	}
	return run.DescribeAll(rd.Store.Entries(ctx, filter), func(e batch.Entry) int64 { return e.ID })
}

// lineageOf returns an entry, then the one whose replay left it, and so on back to the first.
func (rd *Reader) lineageOf(ctx context.Context, entry batch.Entry) (lineage []batch.Entry, err error) {
	for {
		lineage = append(lineage, entry)
		entry, err = rd.Store.Parent(ctx, entry)
		if errors.Is(err, store.ErrNotFound) {
			return lineage, nil
		} else if err != nil {
			return nil, fmt.Errorf("find where entry %d came from: %w", lineage[0].ID, err)
		}
	}
}

func (rd *Reader) historyOf(ctx context.Context, entry batch.Entry) ([]client.Happening, error) {
	history := []client.Happening{{
		Time: entry.Time, Entry: entry.ID, Action: "rejected",
		Detail: fmt.Sprintf("by %s in run %d: %s: %s", entry.Agent, entry.Run, entry.Cause().Code, entry.Cause().Message),
	}}
	changes, err := rd.Store.Changes(ctx, entry.ID)
	if err != nil {
		return nil, fmt.Errorf("read the history of an entry: %w", err)
	}
	for _, change := range changes {
		history = append(history, client.Happening{Time: change.Time, Entry: entry.ID, Action: change.Action, User: change.User, Detail: change.Detail})
	}
	if entry.State != batch.EntryReplayed {
		return history, nil
	}
	replayed := client.Happening{Time: entry.Closed, Entry: entry.ID, Action: "replayed", Detail: "by another workflow's collector"}
	for audit, err := range rd.Store.Audits(ctx, store.AuditFilter{TxnIDs: []int64{entry.ReplayedBy}}) {
		if err != nil {
			return nil, fmt.Errorf("read the audits: %w", err)
		}
		replay, err := rd.Store.Run(ctx, audit.Run)
		if err != nil {
			return nil, fmt.Errorf("read the run: %w", err)
		}
		replayed.Time = audit.Committed
		replayed.User = replay.User
		replayed.Detail = fmt.Sprintf("in batch %d of run %d", audit.TxnID, audit.Run)
	}
	return append(history, replayed), nil
}
