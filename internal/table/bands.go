package table

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/weir/weir/internal/table/band"
	"github.com/weir/weir/pkg/udr"
)

// Bands names the columns of a table of time bands.
type Bands struct {
	Days     string `yaml:"days" required:"true" doc:"The column with a band's days, such as Mon-Fri, Holiday or Other."`
	From     string `yaml:"from" required:"true" doc:"The column with the local time of day at which it begins."`
	To       string `yaml:"to" required:"true" doc:"The column with the time of day just before which it ends."`
	Holidays string `yaml:"holidays" doc:"The table whose calendar has the holidays."`
}

type bandColumns struct{ days, from, to int }

// HasBands reports whether the rows are time bands.
func (t *Table) HasBands() bool { return t.settings.Bands != nil }

func (t *Table) chooseBandColumns(columns *columnChooser) {
	given := cmp.Or(t.settings.Bands, new(Bands))
	t.band = bandColumns{
		days: columns.choose("bands.days", given.Days, checkWords),
		from: columns.choose("bands.from", given.From, checkWords),
		to:   columns.choose("bands.to", given.To, checkWords),
	}
	if t.HasBands() {
		t.piece = newPieceType(t.name, t.row)
	}
}

func checkWords(f udr.Field) string {
	if f.Type.Kind() != udr.KindString {
		return "string, since it holds text such as Mon-Fri or 08:00"
	}
	return ""
}

// week is the bands of one set.
type week struct {
	*band.Week
	// rows holds that of each rule.
	rows []int32
}

// readWeeks returns that of each set, by its first row.
func (t *Table) readWeeks(entries []*entry, found *Faults) map[int32]week {
	weeks := map[int32]week{}
	hasHolidays := false
	for first, set := range bySet(entries) {
		if w, sound := t.readWeek(first, set, found); sound {
			weeks[first] = w
			hasHolidays = hasHolidays || w.HasHolidays()
		}
	}
	if len(*found) == 0 && t.settings.Bands.Holidays != "" && !hasHolidays {
		found.add(1, fmt.Errorf("no band has Holiday among its days, so the table %s would change nothing; add one", t.settings.Bands.Holidays))
	}
	return weeks
}

func (t *Table) readWeek(first int32, set []*entry, found *Faults) (w week, sound bool) {
	for i := range set {
		w.rows = append(w.rows, first+int32(i))
	}
	slices.SortFunc(w.rows, func(a, b int32) int { return cmp.Compare(set[a-first].line, set[b-first].line) })
	var rules []band.Rule
	for _, row := range w.rows {
		e := set[row-first]
		if rule, err := t.ruleOf(e); err != nil {
			found.add(e.line, err)
		} else {
			rules = append(rules, rule)
		}
	}
	if len(rules) < len(set) {
		return w, false
	}
	var faults []band.Fault
	w.Week, faults = band.NewWeek(rules)
	for _, fault := range faults {
		if whose := t.describeSet(set[0]); whose != "" {
			fault.Cause = fmt.Errorf("the bands%s: %w", whose, fault.Cause)
		}
		found.add(fault.Line, fault.Cause)
	}
	return w, len(faults) == 0
}

func (t *Table) ruleOf(e *entry) (band.Rule, error) {
	row := t.recordOf(e)
	rule, err := band.ParseRule(row.At(t.band.days).Text(), row.At(t.band.from).Text(), row.At(t.band.to).Text())
	rule.Line = e.line
	if err == nil && rule.Days.Has(band.Holiday) && t.settings.Bands.Holidays == "" {
		err = errors.New("the band is for holidays, and nothing says which days those are; name their table in the holidays of bands")
	}
	return rule, err
}
