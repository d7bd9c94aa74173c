package table

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/pkg/udr"
)

// period is when a row is in force, in Unix microseconds: from from, and before to.
type period struct{ from, to int64 }

var always = period{math.MinInt64, math.MaxInt64}

// slip is the longest gap between two rows that is taken for an end written as
// 23:59 or 23:59:59, and not for a time in which no row is meant to apply.
const slip = int64(time.Minute / time.Microsecond)

func (s *source) periodOf(row *udr.Record) period {
	p := period{s.undated, always.to}
	if s.validFrom != none && !row.At(s.validFrom).IsAbsent() {
		p.from = row.At(s.validFrom).Time().UnixMicro()
	}
	if s.validTo != none && !row.At(s.validTo).IsAbsent() {
		p.to = row.At(s.validTo).Time().UnixMicro()
	}
	return p
}

// checkPeriods finds the rows that compete for a record, among sorted entries. In a
// table with no valid_to, it ends each row where the next begins.
func (t *Table) checkPeriods(entries []*entry, found *Faults) {
	var latest *entry // of the rows so far with this choice, the one that ends last
	for _, e := range entries {
		switch {
		case latest == nil || latest.choice != e.choice:
			latest = e
		case t.validTo == none && latest.from < e.from:
			latest.to = e.from
		case latest.to > e.from:
			found.add(max(latest.line, e.line), t.overlap(latest, e))
		case latest.to < e.from && e.from-latest.to <= slip:
			found.add(latest.line, fmt.Errorf(
				"the row ends %s before that on line %d begins, and a record in between would match neither; make %s the time at which the next row begins",
				time.Duration(e.from-latest.to)*time.Microsecond, e.line, t.settings.ValidTo))
		}
		if e.to > latest.to {
			latest = e
		}
	}
}

func (t *Table) overlap(earlier, later *entry) error {
	cause := fmt.Sprintf("line %d and line %d overlap", min(earlier.line, later.line), max(earlier.line, later.line))
	if shared := t.describeChoice(later); shared != "" {
		cause += " for " + shared
	}
	switch {
	case t.validFrom == none && t.validTo == none:
		return fmt.Errorf("%s; remove one, or tell them apart with keys or valid_from", cause)
	case earlier.from == later.from:
		return fmt.Errorf("%s, since they begin together; remove one, or correct its dates", cause)
	}
	return fmt.Errorf("%s from %s; make the %s of line %d earlier (a date alone includes that day)",
		cause, udr.TimeValue(time.UnixMicro(later.from)), t.settings.ValidTo, earlier.line)
}

// describeChoice names the cells by which an entry is chosen.
func (t *Table) describeChoice(e *entry) string {
	row := t.recordOf(e)
	var cells []string
	for _, column := range append(slices.Clone(t.keys), t.prefix, t.areaCode, t.origin) {
		if column != none {
			cells = append(cells, t.row.Fields()[column].Name+" "+format.Quote(cellText(row.At(column))))
		}
	}
	return strings.Join(cells, " and ")
}

func cellText(cell udr.Value) string {
	if cell.IsAbsent() {
		return ""
	}
	return cell.String()
}
