package control

import (
	"context"
	"fmt"
	"iter"

	"github.com/weir/weir/internal/codec"
	"github.com/weir/weir/internal/format/jsonl"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/client"
)

// maxShown is the most bytes of an undecoded record that a listing holds.
const maxShown = 4 << 10

func filterOf(q client.EntryQuery) store.Filter {
	filter := store.Filter{Code: q.Code, Kinds: store.ErrorKinds}
	if q.Workflow != "" {
		filter.Scope = ledger.ScopeOf(q.Workflow)
	}
	return filter
}

// CountEntries counts the open entries that match, by code.
func (s *Service) CountEntries(ctx context.Context, q client.EntryQuery) (map[string]int64, error) {
	counts, err := s.Store.CountEntries(ctx, filterOf(q))
	byCode := map[string]int64{}
	for _, count := range counts {
		byCode[count.Code] += count.Entries
	}
	return byCode, err
}

// Entries yields the open entries that match.
func (s *Service) Entries(ctx context.Context, q client.EntryQuery) iter.Seq2[client.Entry, error] {
	return s.entries(ctx, q, store.Page{})
}

func (s *Service) entries(ctx context.Context, q client.EntryQuery, page store.Page) iter.Seq2[client.Entry, error] {
	filter, contents := filterOf(q), &contentReader{store: s.Store}
	filter.Page = page
	return describeEach(s.Store.Entries(ctx, filter), func(e store.Entry) (client.Entry, error) {
		entry := client.Entry{
			ID: e.ID, Kind: string(e.Kind), Workflow: e.Scope.Workflow(), Run: e.Run, TxnID: e.Attempt.TxnID,
			Time: e.Time, Agent: e.Agent, ErrorCode: e.Cause(), Errors: e.Errors,
			Source: e.Source, Line: e.Line, Offset: e.Offset, Size: e.Size,
		}
		if !q.Content || e.Kind == store.KindBatch {
			return entry, nil
		}
		err := contents.read(ctx, e, &entry)
		return entry, err
	})
}

type contentReader struct {
	store   store.ECS
	records codec.Decoder
	json    jsonl.Printer
}

func (c *contentReader) read(ctx context.Context, stored store.Entry, into *client.Entry) error {
	var content []byte
	for piece, err := range c.store.Content(ctx, stored) {
		if err != nil {
			return err
		}
		if content = append(content, piece...); stored.Kind == store.KindRaw {
			into.Text = string(content[:min(len(content), maxShown)])
			return nil
		}
	}
	record, err := c.records.Decode(content)
	if err != nil {
		return fmt.Errorf("entry %d: %w", stored.ID, err)
	}
	// A record that JSON cannot spell, such as one with an infinite float, is shown as text.
	if into.Record, err = c.json.Append(nil, record); err != nil {
		into.Record, into.Text = nil, record.String()
	}
	return nil
}
