package sqlstore

import (
	"cmp"
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/sqldb"
	"github.com/weir/weir/internal/store"
)

// row is one of the table entries. If it has several members, it describes the first, and its pack tells how the others differ.
type row struct {
	// first lacks what is in described.
	first     batch.Entry
	described []byte
	members   int
	// like has the columns by which entries are counted, and tries that by which they are bound.
	like  store.Count
	tries int
	pack
	// tagged lists the IDs of the members that have the filter's tag.
	tagged []byte
}

// rowFields lacks the data of a single entry, the three parts of a pack, and the tagged members.
const rowFields = `entry, e.id, e.txn, e.attempt, e.number, bound_to, state, e.revision, closed, replayed_by,
	members, workflow || '@' || context, run, coalesce(code, ''), tries`

func rowColumns(r *row) []any {
	e := &r.first
	return []any{
		&r.described, &e.ID, &e.Attempt.TxnID, &e.Attempt.Number, &e.Number, &e.BoundTo, &e.State, &e.Revision, moment{&e.Closed}, &e.ReplayedBy,
		&r.members, &r.like.Scope, &r.like.Run, &r.like.Code, &r.tries,
		&e.Data, &r.descriptions, &r.signatures, &r.contents, &r.tagged,
	}
}

// fromPack returns a column of a row's pack, or NULL.
func fromPack(isWanted bool, column string) string {
	if !isWanted {
		return "NULL"
	}
	return `(SELECT ` + column + ` FROM packs WHERE e.members > 1 AND packs.id = e.id)`
}

// search finds the entries that match a filter. SQL finds the rows that may have some, and search tests the members of a pack.
type search struct {
	store.Filter
	// describes means that the entries themselves are wanted, and not only their IDs.
	describes bool
	ids       map[int64]bool
}

func newSearch(filter store.Filter, describes bool) *search {
	s := &search{Filter: filter, describes: describes, ids: map[int64]bool{}}
	for _, id := range filter.IDs {
		s.ids[id] = true
	}
	return s
}

// dividesPacks reports whether some members of a pack may match and others not, apart from the page.
func dividesPacks(filter store.Filter) bool {
	return len(filter.IDs) > 0 || filter.Tag != "" || len(filter.Probes) > 0 || filter.Offset != nil
}

// rows reads each with its pack in one statement, since a split may come between two. tail follows the condition.
func (s *search) rows(from sqldb.Reader, c *condition, tail string) iter.Seq2[row, error] {
	data, tagged := "NULL", "NULL"
	if s.WithData {
		data = `(SELECT data FROM pieces p WHERE e.parts = 1 AND (p.txn, p.attempt, p.number, p.revision) = (e.txn, e.attempt, e.number, e.revision))`
	}
	if s.Tag != "" {
		tagged = `(SELECT string_agg(CAST(tags.entry AS TEXT), ' ') FROM tags WHERE e.members > 1 AND ` + c.hasTag + `)`
	}
	fields := []string{
		rowFields, data, fromPack(s.describes || s.Offset != nil, "descriptions"),
		fromPack(len(s.Probes) > 0, "signatures"), fromPack(s.WithData, "contents"), tagged,
	}
	return sqldb.Select(from, rowColumns, `SELECT `+strings.Join(fields, ", ")+` FROM entries e WHERE `+c.String()+tail, c.args...)
}

// firstRows is the most that a page asks for at first, since one row may hold all of it.
const firstRows = 16

// walk yields the rows in the order of the page. If that has a limit, it asks for more of them at each step.
func (s *search) walk(from sqldb.Reader, c *condition) iter.Seq2[row, error] {
	return func(yield func(row, error) bool) {
		step := s.Page
		for step.Limit = min(s.Limit, firstRows); ; step.Limit = min(8*step.Limit, max(s.Limit, firstRows)) {
			rows := 0
			for r, err := range s.rows(from, c, pageOfRows(step)) {
				if !yield(r, err) || err != nil {
					return
				}
				rows++
				step.After = r.first.ID
				if !step.Newest {
					step.After += int64(r.members) - 1
				}
			}
			if step.Limit == 0 || rows < step.Limit {
				return
			}
		}
	}
}

// pageOfRows returns the tail of a query for the rows that have the entries after one.
func pageOfRows(page store.Page) string {
	if page.Newest || page.After == 0 {
		return pageBy("e.id", page)
	}
	reaches := fmt.Sprintf(` AND e.id + members - 1 > %d`, page.After)
	page.After -= maxMembers
	return reaches + pageBy("e.id", page)
}

// matches returns the places of a row's members that match, in the order of the page.
func (s *search) matches(r *row) (places []int, err error) {
	var described []description
	if s.Offset != nil && r.members > 1 {
		if described, err = decodeDescriptions(r.descriptions, r.members); err != nil {
			return nil, err
		}
	}
	tagged := map[string]bool{}
	for id := range strings.FieldsSeq(string(r.tagged)) {
		tagged[id] = true
	}
	for i := range r.members {
		switch id := r.first.ID + int64(i); {
		case len(s.IDs) > 0 && !s.ids[id]:
		case r.members == 1:
			return []int{0}, nil
		case s.Newest && s.After > 0 && id >= s.After, !s.Newest && id <= s.After:
		case described != nil && described[i].offset != *s.Offset:
		case s.Tag != "" && !tagged[strconv.FormatInt(id, 10)]:
		case len(s.Probes) > 0 && !mayHoldAll(r.signatureOf(i), s.Probes):
		default:
			places = append(places, i)
		}
	}
	if s.Newest {
		slices.Reverse(places)
	}
	return places, nil
}

// entriesOf yields those of a row that match.
func (s *search) entriesOf(r *row) iter.Seq2[batch.Entry, error] {
	return func(yield func(batch.Entry, error) bool) {
		places, err := s.matches(r)
		if err == nil && len(places) > 0 {
			err = r.each(places, func(entry batch.Entry) bool { return yield(entry, nil) })
		}
		if err != nil {
			yield(batch.Entry{}, fmt.Errorf("read ECS entry %d: %w", r.first.ID, err))
		}
	}
}

// each shows visit some members until that returns false. They have their Data if the row has been read with it.
func (r *row) each(places []int, visit func(batch.Entry) bool) error {
	entry := r.first
	if err := json.Unmarshal(r.described, &entry); err != nil {
		return err
	}
	if r.members == 1 {
		visit(entry)
		return nil
	}
	described, err := decodeDescriptions(r.descriptions, r.members)
	var data contents
	if err == nil && r.contents != nil {
		data, err = decodeContents(r.contents, r.members)
	}
	if err != nil {
		return err
	}
	for _, i := range places {
		entry.ID = r.first.ID + int64(i)
		described[i].applyTo(&entry)
		if r.contents != nil {
			entry.Data = data.of(i)
		}
		if !visit(entry) {
			break
		}
	}
	return nil
}

// count is [Store.CountEntries] for a filter that divides packs.
func (s *search) count(from sqldb.Reader) (counts []store.Count, _ error) {
	byKind := map[store.Count]int64{}
	for r, err := range s.rows(from, matching(s.Filter), "") {
		var places []int
		if err == nil {
			places, err = s.matches(&r)
		}
		if err != nil {
			return nil, err
		}
		r.like.BoundTo = r.first.BoundTo
		byKind[r.like] += int64(len(places))
	}
	for count, entries := range byKind {
		count.Entries = entries
		if entries > 0 {
			counts = append(counts, count)
		}
	}
	slices.SortFunc(counts, func(a, b store.Count) int {
		return cmp.Or(cmp.Compare(a.Run, b.Run), cmp.Compare(a.Code, b.Code), cmp.Compare(a.BoundTo, b.BoundTo))
	})
	return counts, nil
}
