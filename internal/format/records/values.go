package records

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/scalar"
	"github.com/weir/weir/pkg/udr"
)

// Values converts between the text of a file's fields and their values. Each goroutine
// has its own.
type Values struct {
	parsers []scalar.Parser // for each of the file's time layouts
}

func (file *File) readOptions() format.ReadOptions {
	s := file.settings
	return format.ReadOptions{DecimalMark: s.DecimalMark, TimeLayout: s.TimeLayout, Timezone: s.Timezone}
}

func (file *File) newValues(options format.ReadOptions) (*Values, error) {
	options = options.Over(file.readOptions())
	first, err := scalar.NewParser(options)
	v := &Values{[]scalar.Parser{first}}
	for _, options.TimeLayout = range file.layouts[1:] {
		parser, mistake := scalar.NewParser(options)
		v.parsers, err = append(v.parsers, parser), cmp.Or(err, mistake)
	}
	return v, err
}

// within returns the values of one source.
func (v *Values) within(habits *scalar.Habits) *Values {
	own := new(Values)
	for i := range v.parsers {
		own.parsers = append(own.parsers, v.parsers[i].Within(habits))
	}
	return own
}

// Put sets a field of r from its text. The error names the field.
func (v *Values) Put(r *udr.Record, f *Field, text string) error {
	// Most fields of most rows take one of these ways, which spare them the steps of Parse.
	switch {
	case f.unusual || f.emptyIsAbsent && scalar.IsEmpty(f.Type, text):
	case f.Type == udr.StringType:
		if f.brokenRule(text) == nil {
			r.Put(f.Index, udr.StringValue(text))
			return nil
		}
	default:
		if value, err := v.parsers[f.layout].ParseField(f.number, f.Type, text); err == nil {
			r.Put(f.Index, value)
			return nil
		}
	}
	value, err := v.Parse(f, text)
	if err != nil {
		return fmt.Errorf("%s: %w", f.Name, err)
	}
	if !f.IsPadding() {
		r.Put(f.Index, value)
	}
	return nil
}

// Parse reads the value of a field, or one item of a list. It may be absent.
func (v *Values) Parse(f *Field, text string) (udr.Value, error) {
	if f.emptyIsAbsent && scalar.IsEmpty(f.Item, text) || f.unusual && slices.Contains(f.absent, text) {
		return udr.Value{}, nil
	}
	if err := f.checkRules(text); err != nil {
		return udr.Value{}, err
	}
	if !f.unusual {
		return v.parsers[f.layout].ParseField(f.number, f.Item, text)
	}
	value, err := v.parseUnusual(f, text)
	if err == nil {
		err = f.checkValue(value)
	}
	return value, err
}

// ParseLiteral is Parse for a number in a notation that no setting changes, such as JSON's.
func (v *Values) ParseLiteral(f *Field, text string) (udr.Value, error) {
	if f.Item == udr.TimeType || f.Item == udr.StringType || f.settings.ImpliedPoint || slices.Contains(f.absent, text) {
		return v.Parse(f, text)
	}
	value, err := scalar.ParseLiteral(f.Item, text)
	if err == nil {
		err = f.checkValue(value)
	}
	return value, err
}

// Parser returns the parser of the values within a field.
func (v *Values) Parser(f *Field) scalar.Parser { return v.parsers[f.layout] }

// CountsTime reports whether a field is a time that is written as a number of units.
func (v *Values) CountsTime(f *Field) bool {
	return f.Item == udr.TimeType && v.parsers[f.layout].CountsTime()
}

// Selects reports whether text is one of the values of a key.
func (v *Values) Selects(key *Field, text string) bool {
	value, err := v.parseUnusual(key, text)
	return err == nil && slices.ContainsFunc(key.values, value.Equal)
}

func (v *Values) parseUnusual(f *Field, text string) (udr.Value, error) {
	if !f.settings.ImpliedPoint {
		return v.parsers[f.layout].ParseField(f.number, f.Item, text)
	}
	number := strings.TrimSpace(text)
	digits := strings.TrimLeft(number, "+-")
	if !scalar.IsDigits(digits) || len(number) > len(digits)+1 {
		return udr.Value{}, fmt.Errorf("%s is not a number of digits alone, with an implied point", format.Quote(text))
	}
	places, _ := f.Item.Scale()
	sign := number[:len(number)-len(digits)]
	digits = strings.Repeat("0", max(places-len(digits), 0)) + digits
	return scalar.ParseLiteral(f.Item, sign+digits[:len(digits)-places]+"."+digits[len(digits)-places:])
}

func (f *Field) brokenRule(text string) *Rule {
	for i := range f.rules {
		if !f.rules[i].Allows(text) {
			return &f.rules[i]
		}
	}
	return nil
}

func (f *Field) checkRules(text string) error {
	if rule := f.brokenRule(text); rule != nil {
		return rule.Explain(text)
	}
	return nil
}

func (f *Field) checkValue(value udr.Value) error {
	if len(f.values) > 0 && !slices.ContainsFunc(f.values, value.Equal) {
		return fmt.Errorf("expected %s but found %s", strings.Join(f.settings.Value, " or "), format.Quote(value.String()))
	}
	return nil
}

var errNoValue = errors.New("there is no value, and the field is not optional")

// Append formats the value of a field, or one item of a list, so that Parse reads it back.
func (v *Values) Append(dst []byte, f *Field, value udr.Value) ([]byte, error) {
	switch {
	case f.IsPadding():
		return append(dst, f.fallback.Text()...), nil
	case value.IsAbsent() && !f.Optional:
		return dst, errNoValue
	case value.IsAbsent() && len(f.absent) > 0:
		return append(dst, f.absent[0]...), nil
	case value.IsAbsent():
		return dst, nil
	}
	if err := errors.Join(f.checkRules(value.Text()), f.checkValue(value)); err != nil {
		return dst, err
	}
	start := len(dst)
	dst, err := v.parsers[f.layout].Append(dst, f.Item, value)
	if err != nil {
		return dst, err
	}
	if f.settings.ImpliedPoint {
		dst = dropPoint(dst, start)
	} else if f.HasDigits() {
		dst = PadWithZeros(dst, start, f.settings.Digits)
		if len(dst)-start > f.settings.Digits {
			return dst, fmt.Errorf("%s has more than %d digits", value, f.settings.Digits)
		}
	}
	if len(f.absent) > 0 && slices.Contains(f.absent, string(dst[start:])) {
		return dst, fmt.Errorf("%q would be read as no value", dst[start:])
	}
	return dst, nil
}

// dropPoint makes 0.05 in dst[start:] into 5.
func dropPoint(dst []byte, start int) []byte {
	if point := bytes.IndexAny(dst[start:], ".,"); point >= 0 {
		dst = slices.Delete(dst, start+point, start+point+1)
	}
	if dst[start] == '-' {
		start++
	}
	digits := dst[start : len(dst)-1]
	return slices.Delete(dst, start, start+len(digits)-len(bytes.TrimLeft(digits, "0")))
}

// PadWithZeros makes the number in dst[start:] at least so wide, with zeros after any sign.
func PadWithZeros(dst []byte, start, width int) []byte {
	missing := max(width-(len(dst)-start), 0)
	if start < len(dst) && dst[start] == '-' {
		start++
	}
	return slices.Insert(dst, start, bytes.Repeat([]byte{'0'}, missing)...)
}
