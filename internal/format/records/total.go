package records

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/quagmt/udecimal"

	"github.com/weir/weir/pkg/udr"
)

// total is a trailer's field that counts rows, or sums one of their fields.
type total struct {
	trailer *Record
	field   *Field
	terms   []term
}

// term is what the rows of one type add to a total.
type term struct {
	record *Record
	where  Condition
	field  int // negative if each row adds 1
}

func (t *total) name() string { return t.trailer.Name + "." + t.field.Name }

func (file *File) compileTotals(r *Record) {
	for _, f := range r.Fields {
		if !f.isTotal() {
			continue
		}
		if r.Role != Trailer {
			f.Mistakef("", "only a trailer has counts and sums; add role: trailer to %s", r.Name)
		}
		if f.settings.Modulo < 0 {
			f.Mistakef("modulo", "modulo must be above 0")
		}
		t := &total{trailer: r, field: f}
		for i, name := range f.settings.Counts {
			if counted := file.find(f.Place, "counts."+strconv.Itoa(i), name); counted != nil {
				t.addTerm(counted, -1)
			}
		}
		if f.settings.Sums != "" {
			t.compileSum(file)
		}
		file.totals = append(file.totals, t)
	}
}

func (t *total) compileSum(file *File) {
	f := t.field
	recordName, fieldName, dotted := strings.Cut(f.settings.Sums, ".")
	if !dotted {
		f.Mistakef("sums", "name the record type and its field, as in Call.%s", recordName)
		return
	}
	summed := file.find(f.Place, "sums", recordName)
	if summed == nil {
		return
	}
	if index, found := summed.find(f.Place, "sums", fieldName); found && !isExact(summed.declared[index].Type) {
		f.Mistakef("sums", "only an int or a decimal can be summed, and %s is a %s", fieldName, summed.declared[index].Type)
	} else if found {
		t.addTerm(summed, index)
	}
}

func (t *total) addTerm(r *Record, field int) {
	t.terms = append(t.terms, term{r, r.Condition(t.field.Within("where"), t.field.settings.Where), field})
}

// tally holds the running value of each of a file's totals.
type tally []udr.Decimal

// add counts a row. A header starts all totals afresh, and a parent those of its group.
func (sums tally) add(r *Record, row *udr.Record) {
	for i, t := range r.file.totals {
		if r.Role == Header || r == t.trailer.ends {
			sums[i] = udecimal.Zero
		}
		for _, term := range t.terms {
			switch {
			case term.record != r || !term.where.Holds(row):
			case term.field < 0:
				sums[i] = sums[i].Add64(1)
			default:
				sums[i] = sums[i].Add(exact(row.At(term.field)))
			}
		}
	}
}

func exact(v udr.Value) udr.Decimal {
	if v.Kind() == udr.KindInt {
		return udecimal.MustFromInt64(v.Int(), 0)
	}
	return v.Decimal()
}

// reduce returns what the trailer holds for a running value.
func (t *total) reduce(sum udr.Decimal) udr.Decimal {
	if modulo := t.field.settings.Modulo; modulo > 0 {
		sum, _ = sum.Mod(udecimal.MustFromInt64(modulo, 0)) // fails only for zero
	}
	return sum
}

// check compares a trailer's row with the rows above it. An absent field claims nothing.
func (sums tally) check(r *Record, row *udr.Record) error {
	for i, t := range r.file.totals {
		if t.trailer != r || t.field.Of(row).IsAbsent() {
			continue
		}
		claimed := exact(t.field.Of(row))
		if found := t.reduce(sums[i]); !claimed.Equal(found) {
			return fmt.Errorf("%s is %s, but the rows come to %s", t.name(), claimed, found)
		}
	}
	return nil
}

// fill is the reverse of check.
func (sums tally) fill(r *Record, row *udr.Record) error {
	for i, t := range r.file.totals {
		if t.trailer != r {
			continue
		}
		sum := t.reduce(sums[i])
		value, err := udr.DecimalValue(sum)
		if t.field.Type == udr.IntType {
			var whole int64
			if whole, err = sum.Int64(); err == nil && !sum.Trunc(0).Equal(sum) {
				err = fmt.Errorf("%s is not a whole number", sum)
			}
			value = udr.IntValue(whole)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", t.name(), err)
		}
		row.Put(t.field.Index, value)
	}
	return nil
}
