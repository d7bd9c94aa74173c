package ecs

import (
	"context"
	"fmt"
	"iter"
	"reflect"
	"slices"
	"strings"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/batch/signature"
	"github.com/weir/weir/internal/config/suggest"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/scalar"
	"github.com/weir/weir/internal/infra/refusal"
	"github.com/weir/weir/internal/infra/sqldb"
	"github.com/weir/weir/internal/record/codec"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/client"
	"github.com/weir/weir/pkg/udr"
)

// scanPage is how many entries are read at a time, so that none are held for long.
const scanPage = 2000

// selection is a [client.Selection]: what the store can choose by, and the conditions
// that only the records can answer.
type selection struct {
	store.Filter
	where []string
}

func selectionOf(chosen client.Selection) selection {
	filter := store.Filter{IDs: chosen.IDs, Code: chosen.Code, Agent: chosen.Agent, Source: chosen.Source, Tag: chosen.Previewed, Kinds: batch.ErrorKinds}
	filter.Place, filter.Span = run.PlaceOf(chosen.Place)
	if len(chosen.Where) > 0 {
		filter.Kinds = []batch.EntryKind{batch.RecordEntry}
	}
	return selection{filter, chosen.Where}
}

func queryOf(q client.EntryQuery) selection {
	chosen := selectionOf(q.Selection)
	switch q.State {
	case "all":
		chosen.States = []batch.EntryState{batch.EntryOpen, batch.EntryReplayed, batch.EntryDiscarded}
	case "replayed", "discarded":
		chosen.States = []batch.EntryState{batch.EntryState(q.State)}
	}
	return chosen
}

// RequireChoice keeps a flag that was forgotten from changing every entry.
func RequireChoice(chosen client.Selection) error {
	if len(chosen.IDs)+len(chosen.Where) == 0 {
		chosen.IDs, chosen.Where = nil, nil
		if reflect.ValueOf(chosen).IsZero() {
			return refusal.Invalid("choose the entries: by ID, code, workflow, agent, source, time or a field's value")
		}
	}
	return nil
}

// selected yields the entries that match, up to the filter's limit. It holds nothing of
// the store's between two of them.
func (rd *Reader) selected(ctx context.Context, chosen selection) iter.Seq2[batch.Entry, error] {
	return func(yield func(batch.Entry, error) bool) {
		if err := rd.scan(ctx, chosen, func(entry batch.Entry) bool { return yield(entry, nil) }); err != nil {
			yield(batch.Entry{}, err)
		}
	}
}

// scan gives visit each entry that matches, until visit returns false.
func (rd *Reader) scan(ctx context.Context, chosen selection, visit func(batch.Entry) bool) error {
	filter := chosen.Filter
	left := chosen.Limit
	matcher := &matcher{store: rd.Store, where: chosen.where}
	filter.WithData = filter.WithData || len(chosen.where) > 0
	filter.Probes = probesFor(chosen.where)
	if left == 0 || len(chosen.where) > 0 {
		filter.Limit = scanPage
	}
	for {
		page, err := sqldb.Collect(rd.Store.Entries(ctx, filter))
		if err != nil {
			return fmt.Errorf("read the entries: %w", err)
		}
		for _, entry := range page {
			if matches, err := matcher.matches(ctx, entry); err != nil {
				return err
			} else if !matches {
				continue
			}
			left--
			if !visit(entry) || left == 0 {
				return nil
			}
		}
		if len(page) != filter.Limit {
			break
		}
		filter.After = page[len(page)-1].ID
	}
	if chosen.After != 0 || matcher.fitted || len(chosen.where) == 0 {
		return nil
	}
	return rd.checkFields(ctx, chosen.Filter, matcher)
}

// checkFields refuses a condition that fits no record. The first entry of each run and code stands for the others.
func (rd *Reader) checkFields(ctx context.Context, filter store.Filter, m *matcher) error {
	filter.WithData = true
	filter.Page = store.Page{Limit: 1}
	if err := rd.tryFirst(ctx, filter, m); err != nil || m.fitted || m.lacked == nil {
		return err
	}
	counts, err := rd.Store.CountEntries(ctx, filter)
	for i := 0; err == nil && !m.fitted && i < len(counts); i++ {
		filter.Runs, filter.Code = []int64{counts[i].Run}, counts[i].Code
		err = rd.tryFirst(ctx, filter, m)
	}
	if err != nil || m.fitted {
		return err
	}
	return m.lacked
}

func (rd *Reader) tryFirst(ctx context.Context, filter store.Filter, m *matcher) error {
	first, err := sqldb.Collect(rd.Store.Entries(ctx, filter))
	if err != nil {
		return fmt.Errorf("read the entries: %w", err)
	}
	if len(first) > 0 {
		_, err = m.matches(ctx, first[0])
	}
	return err
}

// singleTypes are those that a field which is searched by can have.
var singleTypes = []*udr.Type{
	udr.StringType, udr.BytesType, udr.BoolType, udr.IntType, udr.FloatType, udr.DecimalType, udr.TimeType, udr.DurationType, udr.IPType,
}

// probesFor has one for each way in which a condition's text can be read, since the field's type is not known yet.
func probesFor(where []string) (all [][]signature.Probe) {
	parser, _ := scalar.NewParser(format.ReadOptions{}) // the defaults are valid
	for _, condition := range where {
		name, text, _ := strings.Cut(condition, "=")
		var probes []signature.Probe
		for _, t := range singleTypes {
			value, err := parser.Parse(t, text)
			if err == nil && !slices.Contains(probes, signature.For(name, value)) {
				probes = append(probes, signature.For(name, value))
			}
		}
		all = append(all, probes)
	}
	return all
}

// matcher tests records against conditions. One that lacks a field does not match.
type matcher struct {
	store   store.ECS
	where   []string
	records codec.Decoder
	// lacked is the first field that a record lacked, unless another had them all.
	lacked error
	fitted bool
}

func (m *matcher) matches(ctx context.Context, entry batch.Entry) (bool, error) {
	if len(m.where) == 0 {
		return true, nil
	}
	record, err := readRecord(ctx, m.store, &m.records, entry)
	if err != nil {
		return false, err
	}
	matches := true
	for _, condition := range m.where {
		name, text, isCondition := strings.Cut(condition, "=")
		if !isCondition {
			return false, refusal.Invalid("a condition is FIELD=VALUE, not %q", condition)
		}
		path, wanted, err := parseField(record.Type(), name, text)
		if err != nil {
			m.lacked = err
			return false, nil //nolint:nilerr // it counts only if no record has the field
		}
		matches = matches && path.Get(record).Equal(wanted)
	}
	m.fitted = true
	return matches, nil
}

func readRecord(ctx context.Context, from store.ECS, records *codec.Decoder, entry batch.Entry) (*udr.Record, error) {
	content, err := store.ReadContent(ctx, from, entry)
	if err != nil {
		return nil, err
	}
	return records.Decode(content)
}

func findField(t *udr.Type, name string) (udr.Path, error) {
	path, err := suggest.Path(t, name)
	if err != nil {
		err = refusal.Invalid("%v", err)
	}
	return path, err
}

// parseField reads text as the value of a field.
func parseField(t *udr.Type, name, text string) (udr.Path, udr.Value, error) {
	path, err := findField(t, name)
	if err != nil {
		return path, udr.Value{}, err
	}
	if !scalar.Fits(path.Field().Type) {
		return path, udr.Value{}, refusal.Invalid("%s is %s, which is no single value", name, path.Field().Type)
	}
	parser, _ := scalar.NewParser(format.ReadOptions{}) // the defaults are valid
	value, err := parser.Parse(path.Field().Type, text)
	if err != nil {
		err = refusal.Invalid("%s: %v", name, err)
	}
	return path, value, err
}
