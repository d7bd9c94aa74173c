package query

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/weir/weir/internal/config/suggest"
	"github.com/weir/weir/internal/connect"
	"github.com/weir/weir/internal/connect/database"
	"github.com/weir/weir/pkg/agent"
)

const (
	pageBytes = 16 << 20
	// With maxGaps open, reading waits until some have closed.
	maxGaps = 2000
	// statementGaps is how many are asked after at once.
	statementGaps = 200
)

// reader is one scan at work.
type reader struct {
	*collector
	ctx  context.Context
	pool *sql.DB
	note note
	// others holds the marks of other tables and cursors.
	others []agent.Mark

	columns []database.Column
	names   []string
	cursor  int
	// ripens is when the watch will be old enough, if it is not yet.
	ripens time.Time
}

func (r *reader) scan(mark agent.Mark) (scan agent.Scan, err error) {
	if r.columns, err = r.db.Columns(r.ctx, r.pool, r.db.QuoteTable(r.Table)); err != nil {
		return scan, err
	}
	r.names = database.NamesOf(r.columns)
	r.cursor = slices.Index(r.names, r.Cursor)
	if r.cursor < 0 {
		return scan, fmt.Errorf("it has no column %q%s", r.Cursor, suggest.Hint(r.Cursor, r.names))
	}
	if err := r.refuseSecondReading(); err != nil {
		return scan, err
	}
	highest, err := r.highest()
	if err != nil {
		return scan, err
	}
	if scan.Unread, err = r.outOfReach(highest); err != nil {
		return scan, err
	}
	unread := highest > r.note.Last
	if !unread {
		err = r.eachUnread(1, func(int64, []sql.NullString) bool { unread = true; return false })
	}
	scan.Idle = r.Table + " has no new row"
	if err != nil || !unread {
		return scan, err
	}
	renewed, err := r.renewWatch(highest)
	if err != nil {
		return scan, err
	}
	lines, more, err := r.readPage(renewed)
	switch {
	case err != nil:
	case len(lines) > 0:
		p := &page{follows: mark, lines: lines, unread: scan.Unread, source: agent.Source{Key: mark.Key, Name: r.Table, Size: int64(len(lines)), Resumable: true, More: more}}
		r.note.Checksum = xxhash.Sum64(lines)
		p.source.Note, err = json.Marshal(r.note)
		r.latest.Store(p)
		scan.Ready = []agent.Source{p.source}
	case more:
		scan.Waiting = []agent.Wait{{Name: r.Table, Until: r.ripens, Reason: fmt.Sprintf("the end of transactions that may yet fill %d gaps in its %s", maxGaps, r.Cursor)}}
	}
	return scan, err
}

func (r *reader) highest() (int64, error) {
	highest := "MAX(" + r.db.Quote(r.Cursor) + ")"
	if r.db.Kind == connect.SQLite { // digits that it keeps as text would sort as text
		highest = "NULLIF(quote(" + highest + "), 'NULL')"
	}
	rows, err := r.db.All(r.ctx, r.pool, "SELECT "+highest+" FROM "+r.db.QuoteTable(r.Table))
	if err != nil || rows[0][0] == "" {
		return math.MinInt64, err
	}
	return r.parseValue(rows[0][0])
}

func (r *reader) parseValue(text string) (int64, error) {
	value, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, agent.Fatal(fmt.Errorf("the cursor %s must hold whole numbers, but has %q", r.Cursor, text))
	}
	return value, nil
}

// readPage takes the first row whatever its gap if the watch is new, so that the watch commits.
func (r *reader) readPage(newWatch bool) (lines []byte, more bool, err error) {
	w, count := walk{note: &r.note}, 0
	var last int64
	var disorder error
	var highestRow []sql.NullString
	err = r.eachUnread(r.Page+1, func(value int64, cells []sql.NullString) bool {
		if count > 0 && value == last {
			disorder = agent.Fatal(fmt.Errorf("the cursor must be unique, but two rows have the %s %d", r.Cursor, value))
			return false
		}
		if count > 0 && value < last {
			disorder = agent.Fatal(fmt.Errorf("the cursor must be a column of numbers, but the %s %d sorts after %d", r.Cursor, value, last))
			return false
		}
		crowded := len(w.behind)+len(w.Gaps) >= maxGaps && w.opensGap(value) && (count > 0 || !newWatch)
		more = crowded || count == r.Page || len(lines) >= pageBytes
		if more {
			return false
		}
		start := len(lines)
		lines = appendLine(lines, r.names, cells)
		w.take(value, len(lines)-start)
		if value == w.Last {
			highestRow = append(highestRow[:0], cells...)
		}
		count, last = count+1, value
		return true
	})
	if highestRow != nil {
		w.LastRow = printOf(r.names, highestRow)
		w.Exact = true
	}
	w.finish(!more)
	return lines, more, cmp.Or(err, disorder)
}

// eachUnread shows take the rows in the gaps and then those after them, until it returns
// false, which it must do within limit rows.
func (r *reader) eachUnread(limit int, take func(int64, []sql.NullString) bool) error {
	cursor := r.db.Quote(r.Cursor)
	var conditions []string
	for gaps := range slices.Chunk(r.note.Gaps, statementGaps) {
		between := make([]string, len(gaps))
		for i, gap := range gaps {
			between[i] = fmt.Sprintf("%s BETWEEN %d AND %d", cursor, gap[0], gap[1])
		}
		// The outer bounds keep a planner that follows the order from reading the whole table.
		conditions = append(conditions, fmt.Sprintf("%s BETWEEN %d AND %d AND (%s)", cursor, gaps[0][0], gaps[len(gaps)-1][1], strings.Join(between, " OR ")))
	}
	for _, condition := range append(conditions, fmt.Sprintf("%s > %d", cursor, r.note.Last)) {
		var badValue error
		goesOn := true
		clauses := fmt.Sprintf("%s WHERE %s ORDER BY %s LIMIT %d", r.db.QuoteTable(r.Table), condition, cursor, limit)
		err := r.db.Select(r.ctx, r.pool, r.columns, clauses, func(cells []sql.NullString) bool {
			var value int64
			value, badValue = r.parseValue(cells[r.cursor].String)
			goesOn = badValue == nil && take(value, cells)
			return goesOn
		})
		if err != nil || !goesOn {
			return cmp.Or(err, badValue)
		}
	}
	return nil
}

// appendLine formats each value as a string, which the decoder reads as its field's type.
func appendLine(line []byte, names []string, cells []sql.NullString) []byte {
	separator := byte('{')
	for i, cell := range cells {
		if cell.Valid {
			line = append(appendString(append(line, separator), names[i]), ':')
			line, separator = appendString(line, cell.String), ','
		}
	}
	return append(line, '}', '\n')
}

// appendString keeps bytes that are not UTF-8, which encoding/json would replace.
func appendString(line []byte, text string) []byte {
	line = append(line, '"')
	for i := range len(text) {
		if c := text[i]; c < ' ' || c == '"' || c == '\\' {
			line = fmt.Appendf(line, `\u%04x`, c)
		} else {
			line = append(line, c)
		}
	}
	return append(line, '"')
}
