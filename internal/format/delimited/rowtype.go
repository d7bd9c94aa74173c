package delimited

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/config/suggest"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/records"
	"github.com/weir/weir/internal/format/scalar"
	"github.com/weir/weir/pkg/udr"
)

// rowType is a record type, with the cells in which its fields may stand.
type rowType struct {
	*records.Record
	keys []placed
	// full has a cell for each field, and shorter are the other arrangements.
	full    *arrangement
	shorter []*arrangement
	// list is the field that takes several cells, if any. With no count it takes those that are left.
	list  *placed
	count *records.Size

	// labels has a field for each column that can be named, and labelled has what they stand for.
	labels   *udr.Type
	labelled []*records.Field
	names    []string // of all the columns
	finder   format.FieldFinder
	// aliases holds the other names of some columns, by their own.
	aliases map[string][]string
	derived []derived
	// enoughNames is how many cells must be labels for a row to be meant as names.
	enoughNames int
	// allText means that a row of names could pass for a record.
	allText bool
}

// placed is a field in its cell.
type placed struct {
	*records.Field
	cell int
}

// arrangement is where the fields of a row stand.
type arrangement struct {
	width  int
	fields []placed
	// fits tells this arrangement from another of its width, and inOrder from a row in another order.
	fits, inOrder []cellRule
	// derived holds the fields that have no cell, but follow from others.
	derived []derived
}

type cellRule struct {
	placed
	records.Rule
}

func newRowType(r *records.Record, s RecordSettings) *rowType {
	t := &rowType{Record: r, allText: true, aliases: map[string][]string{}}
	var labels []udr.Field
	for cell, entry := range s.Fields {
		f := r.Add(entry.Key, entry.Value.FieldSettings, nil)
		label := cmp.Or(entry.Value.Column, entry.Key)
		t.place(placed{f, cell}, entry.Value)
		if slices.Contains(t.names, label) {
			f.Mistakef("column", "another column is named %q", label)
		} else if !f.IsPadding() {
			labels = append(labels, udr.Field{Name: label, Type: udr.StringType, Optional: f.Optional || entry.Value.Otherwise != nil})
			t.labelled = append(t.labelled, f)
			t.aliases[label] = entry.Value.Aliases
		}
		t.names = append(t.names, label)
		t.allText = t.allText && f.Type == udr.StringType
	}
	t.label(labels)
	for cell, entry := range s.Fields {
		if otherwise := entry.Value.Otherwise; otherwise != nil {
			t.derive(r.Fields[cell], *otherwise)
		}
	}
	positions := r.Within("positions")
	t.full = arrange(r.Fields)
	t.full.inOrder = t.full.compileRules(positions, s.Positions.CellRules)
	for i, layout := range s.Positions.Layouts {
		at := positions.Within("layouts." + strconv.Itoa(i))
		shorter := arrange(t.without(at, layout.Without))
		shorter.inOrder, shorter.fits = shorter.compileRules(positions, s.Positions.CellRules), shorter.compileRules(at, layout.CellRules)
		t.shorter = append(t.shorter, shorter)
	}
	if len(t.shorter)+len(t.full.inOrder) > 0 && (t.list != nil || len(t.keys) > 0) {
		positions.Mistakef("", "positions is only for a record type that has no list, and no field with a value")
	}
	return t
}

func (t *rowType) place(f placed, s FieldSettings) {
	switch {
	case !scalar.Fits(f.Item):
		f.Mistakef("type", "a cell cannot hold a %s", f.Item.Kind())
	case t.list != nil && (f.IsList() || f.IsKey()):
		f.Mistakef("", "no other list, and no field with a value, can follow the list %s", t.list.Name)
	case f.IsList():
		t.list = &f
		if s.Count != "" {
			t.count = t.Size(f.Field, "count", s.Count)
		}
	case s.Count != "":
		f.Mistakef("count", "count is only for a list")
	case f.IsKey():
		t.keys = append(t.keys, f)
	}
}

func (t *rowType) without(at records.Place, names []string) []*records.Field {
	var optional []string
	for _, f := range t.Fields {
		if f.Optional || f.IsPadding() {
			optional = append(optional, f.Name)
		}
	}
	for i, name := range names {
		if !slices.Contains(optional, name) {
			at.Mistakef("without."+strconv.Itoa(i), "%s has no optional field %q%s", t.Name, name, suggest.Hint(name, optional))
		}
	}
	return slices.DeleteFunc(slices.Clone(t.Fields), func(f *records.Field) bool { return slices.Contains(names, f.Name) })
}

func arrange(fields []*records.Field) *arrangement {
	a := &arrangement{width: len(fields)}
	for cell, f := range fields {
		a.fields = append(a.fields, placed{f, cell})
	}
	return a
}

// arrangeByName takes the layout that matches the type's labels.
func (t *rowType) arrangeByName(layout *Layout) *arrangement {
	a := &arrangement{width: layout.Width()}
	for _, column := range layout.columns {
		a.fields = append(a.fields, placed{t.labelled[column.field], column.cell})
	}
	for _, d := range t.derived {
		if !slices.ContainsFunc(a.fields, func(f placed) bool { return f.Field == d.Field }) {
			a.derived = append(a.derived, d)
		}
	}
	return a
}

func (a *arrangement) compileRules(at records.Place, s CellRules) (rules []cellRule) {
	add := func(setting string, entries config.Map[records.RuleSettings], mustMatch bool) {
		for _, entry := range entries {
			i := slices.IndexFunc(a.fields, func(f placed) bool { return f.Name == entry.Key })
			if i < 0 {
				at.Mistakef(setting+entry.Key, "a row of this layout has no field %q", entry.Key)
				continue
			}
			rules = append(rules, cellRule{a.fields[i], at.Rule(setting+entry.Key, entry.Value, mustMatch)})
		}
	}
	add("refuse.", s.Refuse, false)
	add("match.", s.Match, true)
	return rules
}

// broken returns the first rule that cells break, or nil.
func broken(rules []cellRule, cells []string) *cellRule {
	for i := range rules {
		if rule := &rules[i]; rule.cell < len(cells) && !rule.Allows(cells[rule.cell]) {
			return rule
		}
	}
	return nil
}

func (r *cellRule) fault(cells []string) error {
	return fmt.Errorf("%s: %w", r.Name, r.Explain(cells[r.cell]))
}

// fewest returns the least number of columns that a row has.
func (t *rowType) fewest() int {
	fewest := t.full.width
	for _, a := range t.shorter {
		fewest = min(fewest, a.width)
	}
	return fewest
}

// choose returns the arrangement of a row whose columns are not named.
func (t *rowType) choose(cells []string) (*arrangement, error) {
	chosen := t.full
	var misfit *cellRule
	for _, a := range t.shorter {
		if a.width != len(cells) {
			continue
		}
		misfit = broken(a.fits, cells)
		if misfit == nil {
			chosen = a
			break
		}
	}
	if misfit != nil {
		return nil, misfit.fault(cells)
	}
	if len(t.shorter) > 0 && chosen.width != len(cells) {
		if fewest := t.fewest(); len(cells) < fewest || len(cells) > chosen.width {
			return nil, fmt.Errorf("expected %d to %d columns but found %d", fewest, chosen.width, len(cells))
		}
		return nil, fmt.Errorf("no layout has %d columns", len(cells))
	}
	if rule := broken(chosen.inOrder, cells); rule != nil {
		return nil, rule.fault(cells)
	}
	return chosen, nil
}
