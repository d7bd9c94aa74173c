package query

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/weir/weir/pkg/agent"
)

// note says which rows have been read, once its page has committed: those up to Last, but
// for the gaps.
type note struct {
	Last int64  `json:"last"`
	Gaps []span `json:"gaps,omitempty"`
	// LastRow tells the row that had the value Last from one that is given it again.
	LastRow rowPrint `json:"last_row,omitempty"`
	// Exact is false if LastRow is from a release that misread some types.
	Exact bool `json:"exact,omitempty"`
	// Final is the value up to which no row can commit any more.
	Final int64  `json:"final"`
	Watch *watch `json:"watch,omitempty"`
	// Rows holds two varints for each row of the page: the step to its value, and its size.
	Rows []byte `json:"rows"`
	// Checksum tells the page from another reading of the same rows.
	Checksum uint64 `json:"checksum"`
}

// span is the values from its first to its second.
type span [2]int64

// watch is what must pass before the values up to UpTo are final.
type watch struct {
	UpTo int64     `json:"up_to"`
	At   time.Time `json:"at"`
	// Writers holds PostgreSQL's transactions that were writing then.
	Writers []string `json:"writers,omitempty"`
}

var errDamagedRows = errors.New("its list of rows is cut")

// restore returns what has really been read. After a hint that is only part of the page,
// so the rest becomes gaps, which works also if rows have since changed or gone.
func restore(mark agent.Mark) (n note, err error) {
	n = note{Last: math.MinInt64, Final: math.MinInt64}
	if mark.Note == nil {
		return n, nil
	}
	if err = json.Unmarshal(mark.Note, &n); err == nil && !mark.Done {
		err = n.reopen(mark.Position.Offset)
	}
	n.Rows = nil
	if err != nil {
		return n, fmt.Errorf("the stored cursor is damaged: %w", err)
	}
	return n, nil
}

func (n *note) reopen(committed int64) error {
	var unread []span
	var value int64
	for rows := n.Rows; len(rows) > 0; {
		var pair [2]int64
		for i := range pair {
			var length int
			if pair[i], length = binary.Varint(rows); length <= 0 {
				return errDamagedRows
			}
			rows = rows[length:]
		}
		value += pair[0]
		// A decoder may stop short of the line end, but not within the line.
		if committed > 0 {
			committed -= pair[1]
		} else if last := len(unread) - 1; last >= 0 && unread[last][1] == value-1 {
			unread[last][1] = value
		} else {
			unread = append(unread, span{value, value})
		}
	}
	n.Gaps = append(n.Gaps, unread...)
	slices.SortFunc(n.Gaps, func(a, b span) int { return cmp.Compare(a[0], b[0]) })
	return nil
}

// walk moves a note over the rows that a reading finds, in their order.
type walk struct {
	*note
	// behind holds the gaps that stay open, and Gaps those that are still ahead.
	behind   []span
	previous int64
}

// opensGap reports whether taking a row would leave one more gap to remember.
func (w *walk) opensGap(value int64) bool { return value > w.Last && value-1 > max(w.Last, w.Final) }

func (w *walk) take(value int64, size int) {
	for len(w.Gaps) > 0 && w.Gaps[0][1] < value {
		w.leave(w.Gaps[0])
		w.Gaps = w.Gaps[1:]
	}
	if value > w.Last {
		w.leave(span{w.Last + 1, value - 1})
		w.Last = value
	} else {
		w.leave(span{w.Gaps[0][0], value - 1})
		if value == w.Gaps[0][1] {
			w.Gaps = w.Gaps[1:]
		} else {
			w.Gaps[0][0] = value + 1
		}
	}
	w.Rows = binary.AppendVarint(binary.AppendVarint(w.Rows, value-w.previous), int64(size))
	w.previous = value
}

// leave keeps that part of an empty gap in which a row may yet commit.
func (w *walk) leave(gap span) {
	if gap[0] <= gap[1] && gap[1] > w.Final {
		w.behind = append(w.behind, span{max(gap[0], w.Final+1), gap[1]})
	}
}

// finish ends the walk. If it has come to the end, the gaps ahead were found empty too.
func (w *walk) finish(atEnd bool) {
	if atEnd {
		for _, gap := range w.Gaps {
			w.leave(gap)
		}
		w.Gaps = nil
	}
	w.Gaps = append(w.behind, w.Gaps...)
}
