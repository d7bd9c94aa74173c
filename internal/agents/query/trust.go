package query

import (
	"database/sql"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/weir/weir/pkg/agent"
)

// rowPrint holds a checksum for each column of a row that is not NULL, by name.
type rowPrint map[string]uint64

func printOf(columns []string, cells []sql.NullString) rowPrint {
	sums := rowPrint{}
	for i, cell := range cells {
		if cell.Valid {
			sums[columns[i]] = xxhash.Sum64String(cell.String)
		}
	}
	return sums
}

// compareLast looks for the last row of a note, under its number in a column. It returns the
// columns in which that is as it was read, and those in which it is not.
func (r *reader) compareLast(n note, cursor string) (same, changed []string, err error) {
	if n.LastRow == nil || !slices.Contains(r.names, cursor) {
		return nil, nil, nil
	}
	clauses := fmt.Sprintf("%s WHERE %s = %d LIMIT 1", r.db.QuoteTable(r.Table), r.db.Quote(cursor), n.Last)
	err = r.db.Select(r.ctx, r.pool, r.columns, clauses, func(cells []sql.NullString) bool {
		now := printOf(r.names, cells)
		for i, name := range r.names {
			switch then, known := n.LastRow[name]; {
			case !known || name == cursor:
			case then == now[name]:
				same = append(same, name)
			case !n.Exact && r.db.WasMisread(r.columns[i], cells[i].String):
			default:
				changed = append(changed, name)
			}
		}
		return false
	})
	return same, changed, err
}

// refuseSecondReading fails if the rows ahead have been read through another table or cursor.
func (r *reader) refuseSecondReading() error {
	isNew := r.note.Last == math.MinInt64
	for _, mark := range r.others {
		n, err := restore(mark)
		if err != nil {
			return err
		}
		cursor := strings.TrimPrefix(mark.Key, mark.Name+"/")
		if !isNew && (cursor != r.Cursor || n.Last <= r.note.Last) {
			continue
		}
		same, changed, err := r.compareLast(n, cursor)
		if err != nil {
			return err
		}
		if len(same) > 0 && len(changed) == 0 || mark.Name == r.Table {
			return agent.Fatal(fmt.Errorf("its rows have been read from %s, up to the %s %d, and would be delivered again; go back to that, or read a view of the rows after that one",
				mark.Name, cursor, n.Last))
		}
	}
	return nil
}

// outOfReach returns the rows that the cursor will never lead to.
func (r *reader) outOfReach(highest int64) ([]agent.Unread, error) {
	unread, err := r.unnumbered()
	if err != nil {
		return nil, err
	}
	_, changed, err := r.compareLast(r.note, r.Cursor)
	var sign string
	switch {
	case err != nil:
		return nil, err
	case len(changed) > 0:
		sign = "that row now has another " + changed[0]
	case highest < r.note.Last && highest > math.MinInt64:
		sign = "its highest is now lower"
	default:
		return unread, nil
	}
	what := fmt.Sprintf("has been read up to the %s %d, but %s", r.Cursor, r.note.Last, sign)
	return append(unread, agent.Unread{
		ID: r.Table + " " + what, Name: r.Table, Lasting: true,
		Reason: what + "; if the numbers have started again, the new rows up to that one are not read, so give them higher numbers",
	}), nil
}

// unnumbered has the count in its ID, so that a dismissal does not cover later rows.
func (r *reader) unnumbered() ([]agent.Unread, error) {
	rows, err := r.db.All(r.ctx, r.pool, fmt.Sprintf("SELECT COUNT(*) FROM %s WHERE %s IS NULL", r.db.QuoteTable(r.Table), r.db.Quote(r.Cursor)))
	if err != nil || rows[0][0] == "0" {
		return nil, err
	}
	what := fmt.Sprintf("has rows whose %s is NULL: %s", r.Cursor, rows[0][0])
	return []agent.Unread{{ID: r.Table + " " + what, Name: r.Table, Reason: what + "; give them new numbers"}}, nil
}
