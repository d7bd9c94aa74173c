package usage

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"github.com/weir/weir/internal/batch/usage"
	"github.com/weir/weir/internal/infra/refusal"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/client"
)

// cursor is where a list goes on: after some rows of a part. Its fingerprint stands for the parts up to that one.
type cursor struct {
	part, row   int
	fingerprint uint64
}

const cursorLayout = "%d-%d-%x"

func (s *search) fingerprint(last int) (sum uint64) {
	for _, part := range s.parts[:min(last+1, len(s.parts))] {
		sum = xxh3.HashStringSeed(fmt.Sprint(part.Page, part.File.ID), sum)
	}
	return sum
}

func (s *search) resume() (at cursor, _ error) {
	if s.After == "" {
		return at, nil
	}
	if _, err := fmt.Sscanf(s.After, cursorLayout, &at.part, &at.row, &at.fingerprint); err != nil || at.part < 0 {
		return at, refusal.Invalid("after must be the next of the page before, not %q", s.After)
	}
	if at.fingerprint != s.fingerprint(at.part) {
		return at, refusal.Conflict("the usage has changed since the page before, so the list would not be whole; search again")
	}
	return at, nil
}

func (k *Keeper) list(ctx context.Context, s *search) (client.UsagePage, error) {
	page := client.UsagePage{Items: []json.RawMessage{}}
	for _, column := range s.listedColumns() {
		page.Fields = append(page.Fields, column.Name)
		if column.IsAmount {
			page.Amounts = append(page.Amounts, column.Name)
		}
	}
	from, err := s.resume()
	if err != nil {
		return page, err
	}
	for i, part := range k.matchesByPart(ctx, s, from) {
		for _, m := range part.matches {
			if len(page.Items) == s.Limit {
				page.Next = fmt.Sprintf(cursorLayout, i, m.row, s.fingerprint(i))
				return page, nil
			}
			page.Items = append(page.Items, m.item)
		}
		if part.err != nil {
			return page, part.err
		}
	}
	return page, nil
}

// match is a row of a part that a search has found.
type match struct {
	row  int
	item json.RawMessage
}

type partMatches struct {
	matches []match
	err     error
}

// matchesByPart reads several parts at once. It takes them in order until a page is over full, so none before that is left out.
func (k *Keeper) matchesByPart(ctx context.Context, s *search, from cursor) []partMatches {
	all := make([]partMatches, len(s.parts))
	var next, found atomic.Int64
	next.Store(int64(min(from.part, len(all))))
	var readers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), maxReaders) {
		readers.Go(func() {
			spare := new(spares)
			for found.Load() <= int64(s.Limit) {
				i := int(next.Add(1) - 1)
				if i >= len(all) {
					return
				}
				firstRow := 0
				if i == from.part {
					firstRow = from.row
				}
				all[i].matches, all[i].err = k.matchesOf(ctx, s, &s.parts[i], firstRow, spare)
				found.Add(int64(len(all[i].matches)))
			}
		})
	}
	readers.Wait()
	return all
}

// matchesOf returns those from a row on, up to one more than a page holds.
func (k *Keeper) matchesOf(ctx context.Context, s *search, part *store.UsagePart, firstRow int, spare *spares) (all []match, _ error) {
	var rows []int32
	end := 0
	err := k.eachBlock(ctx, part, spare, func(b *block) (err error) {
		start := end
		end += b.rows
		if end <= firstRow {
			return nil
		}
		if rows, err = s.choose(b, rows); err != nil || len(rows) == 0 {
			return err
		}
		b, skipped := b.around(rows)
		for _, row := range rows {
			if start+int(row) < firstRow {
				continue
			}
			item, err := b.describe(int(row) - skipped)
			if err != nil {
				return err
			}
			all = append(all, match{start + int(row), item})
			if len(all) > s.Limit {
				return errEnough
			}
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		err = nil
	}
	return all, err
}

func (s *search) listedColumns() (columns []usage.Column) {
	seen := map[*usage.Shape]bool{}
	for _, part := range s.parts {
		for i := 0; !seen[part.Shape] && i < len(part.Shape.Columns); i++ {
			column := part.Shape.Columns[i]
			if !slices.ContainsFunc(columns, func(listed usage.Column) bool { return listed.Name == column.Name }) {
				columns = append(columns, column)
			}
		}
		seen[part.Shape] = true
	}
	return columns
}

// appendFields adds a row's own, as the members of an object.
func (b *block) appendFields(dst []byte, row int) ([]byte, error) {
	for i := range b.columns {
		v, err := b.column(i)
		if err != nil {
			return nil, err
		}
		if i > firstField {
			dst = append(dst, ',')
		}
		if i >= firstField {
			dst = v.appendJSON(append(appendString(dst, v.Name), ':'), row)
		}
	}
	return dst, nil
}

// describe returns a row as an object, with its fields and its [client.Provenance].
func (b *block) describe(row int) (json.RawMessage, error) {
	item, err := b.appendFields([]byte{'{'}, row)
	if err != nil {
		return nil, err
	}
	if len(item) > 1 {
		item = append(item, ',')
	}
	own := b.vectors
	from := client.Provenance{
		Position: client.Position{
			Source: string(own[usage.SourceColumn].textAt(row)), Line: own[usage.LineColumn].numbers[row],
			Offset: own[usage.OffsetColumn].numbers[row], TxnID: own[txnColumn].numbers[row],
		},
		Workflow: b.Scope.Workflow(), Context: b.Scope.Context(), Output: b.Shape.Output, Correction: string(own[usage.CorrectionColumn].textAt(row)),
	}
	if to := own[toColumn].textAt(row); len(to) > 0 {
		from.To = strings.Split(string(to), "\n")
	}
	provenance, err := json.Marshal(from)
	return append(append(append(appendString(item, client.ProvenanceKey), ':'), provenance...), '}'), err
}

// AddFields gives each delivery in a trace the fields of its record, where those are kept.
func (k *Keeper) AddFields(ctx context.Context, endings []client.Ending) error {
	_, err := again(func() (none struct{}, _ error) {
		parts, err := k.Store.UsageParts(ctx, store.Place{})
		if err != nil {
			return none, fmt.Errorf("list the usage: %w", err)
		}
		wanted, spare := wantedOf(endings), new(spares)
		for i := 0; err == nil && i < len(parts); i++ {
			if slices.ContainsFunc(endings, func(e client.Ending) bool { return e.Fields == nil && mayHave(&parts[i], e) }) {
				err = k.eachBlock(ctx, &parts[i], spare, wanted.fill)
			}
		}
		return none, err
	})
	return err
}

// deliveries holds the endings that are one, by their batch and offset.
type deliveries map[[2]int64][]*client.Ending

// correctionsByEnd holds what a row may say of each such ending. A replay delivers a reversal that was refused.
var correctionsByEnd = map[client.End][]string{
	client.EndDelivered: {"", usage.Adjustment, usage.Reversal}, client.EndReversed: {usage.Reversal}, client.EndReplaced: {usage.Replacement},
}

func wantedOf(endings []client.Ending) deliveries {
	wanted := deliveries{}
	for i := range endings {
		e := &endings[i]
		e.Fields = nil
		wanted[[2]int64{e.TxnID, e.Offset}] = append(wanted[[2]int64{e.TxnID, e.Offset}], e)
	}
	return wanted
}

func mayHave(part *store.UsagePart, e client.Ending) bool {
	inBatch := part.Page.TxnID == e.TxnID || part.File.FirstTxn <= e.TxnID && e.TxnID <= part.File.LastTxn
	return inBatch && correctionsByEnd[e.End] != nil && slices.Contains(part.Shape.Sinks, e.Agent)
}

// fill gives each row to the first ending of each forwarder that has none yet.
func (wanted deliveries) fill(b *block) error {
	txns, txnErr := b.column(txnColumn)
	offsets, offsetErr := b.column(usage.OffsetColumn)
	if err := errors.Join(txnErr, offsetErr); err != nil {
		return err
	}
	for row := range b.rows {
		var served []string
		for _, e := range wanted[[2]int64{txns.numbers[row], offsets.numbers[row]}] {
			fields, err := b.appendFields([]byte{'{'}, row)
			if err != nil {
				return err
			}
			source, correction := b.vectors[usage.SourceColumn].textAt(row), b.vectors[usage.CorrectionColumn].textAt(row)
			isSame := mayHave(b.UsagePart, *e) && strings.HasPrefix(e.Source, string(source)) && slices.Contains(correctionsByEnd[e.End], string(correction))
			if isSame && e.Fields == nil && !slices.Contains(served, e.Agent) {
				e.Fields = append(fields, '}')
				served = append(served, e.Agent)
			}
		}
	}
	return nil
}
