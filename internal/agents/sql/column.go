package sql

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/quagmt/udecimal"

	"github.com/weir/weir/internal/connect"
	"github.com/weir/weir/internal/format/jsonl"
	"github.com/weir/weir/internal/format/scalar"
	"github.com/weir/weir/pkg/udr"
)

// column is a field, and where it goes.
type column struct {
	field     udr.Field
	name      string
	key, adds bool
	// differs means that it holds a difference in an aggregate's adjustment.
	differs bool
	// wrapper is a record of this field alone, by which a list, map or record is written as JSON.
	wrapper *udr.Type
	capacity
}

func newColumn(field udr.Field) column {
	wrapper, _ := udr.RecordType("Cell", udr.Field{Name: "v", Type: field.Type}) // the field's type is valid
	return column{field: field, name: field.Name, wrapper: wrapper}
}

func (c column) isNumber() bool {
	return isExact(c.field.Type.Kind()) || c.field.Type.Kind() == udr.KindFloat
}

// checkPair refuses a column that is wrong for the field, whatever its values.
func (c column) checkPair() error {
	kind := c.field.Type.Kind()
	switch {
	case !c.keeps(kind) && c.floatBits > 0 && isExact(kind):
		return fmt.Errorf("its column %s has the type %s, which is not exact, but the field has the type %s", c.name, c.declared, c.field.Type)
	case !c.keeps(kind):
		return fmt.Errorf("its column %s has the type %s, which does not keep the values of a field of the type %s", c.name, c.declared, c.field.Type)
	case c.adds && !c.sums():
		return fmt.Errorf("its column %s has the type %s, which does not keep a sum; make it a numeric one, or leave the field out of add", c.name, c.declared)
	}
	return nil
}

// argument returns a value as the driver takes it, or why the column would change it.
func (c column) argument(v udr.Value) (any, error) {
	switch kind := v.Kind(); {
	case kind == udr.KindAbsent:
		return nil, c.checkNull()
	case kind == udr.KindInt && c.family == dynamic:
		return v.Int(), nil
	case kind == udr.KindBytes && c.family == dynamic:
		return []byte(v.Text()), nil
	}
	text, err := c.format(v)
	if err != nil {
		return nil, err
	}
	switch c.family {
	case dynamic:
		return text, c.checkAffinity(v.Kind(), text)
	case binaries:
		return c.binary(text)
	case exactNumbers, floats:
		return text, c.checkNumber(v.Kind(), text)
	case bitFields, bitStrings:
		return c.bits(v.Kind(), text)
	case years:
		return text, c.checkYear(text)
	case dates, timestamps:
		return c.timestamp(v, text)
	case clocks, intervals:
		return c.span(v, text)
	case enums, sets:
		return text, c.checkMembers(text)
	case documents:
		return text, c.checkDocument(text)
	}
	return text, c.checkText(text)
}

func (c column) checkNull() error {
	switch {
	case c.key:
		return errors.New("it is absent, but part of the key")
	case c.fillsNull:
		return fmt.Errorf("it is absent, and the column %s, which takes no NULL, could get the present time", c.name)
	}
	return nil
}

// format returns a value as a column of text gets it.
func (c column) format(v udr.Value) (string, error) {
	switch v.Kind() {
	case udr.KindString, udr.KindBytes:
		return v.Text(), nil
	case udr.KindBool:
		return c.formatBool(v.Bool()), nil
	case udr.KindInt:
		return strconv.FormatInt(v.Int(), 10), nil
	case udr.KindDecimal:
		return v.Decimal().String(), nil
	case udr.KindDuration:
		return seconds(v.Duration()), nil
	case udr.KindTime:
		return c.formatTime(v.Time()), nil
	case udr.KindList, udr.KindMap, udr.KindRecord:
		return c.json(v)
	}
	text, err := scalar.Append(nil, c.field.Type, v)
	return string(text), err
}

func (c column) formatBool(b bool) string {
	switch {
	case c.family == documents:
		return strconv.FormatBool(b)
	case b:
		return "1"
	}
	return "0"
}

func seconds(d time.Duration) string { return udecimal.MustFromInt64(int64(d), 9).String() }

// formatTime cuts a time to the microsecond, the finest that the servers have.
func (c column) formatTime(at time.Time) string {
	switch c.database {
	case connect.SQLite:
		return at.Format(time.RFC3339Nano)
	case connect.MySQL:
		return at.Format("2006-01-02 15:04:05.999999")
	}
	return at.Format("2006-01-02T15:04:05.999999Z")
}

func (c column) json(v udr.Value) (string, error) {
	cell := udr.New(c.wrapper)
	cell.Put(0, v)
	line, err := jsonl.Append(nil, cell)
	return strings.TrimSuffix(strings.TrimPrefix(string(line), `{"v":`), "}\n"), err
}

// would says what the column would do to a value.
func (c column) would(format string, args ...any) error {
	return fmt.Errorf("the column %s, of the type %s, would %s", c.name, c.declared, fmt.Sprintf(format, args...))
}

// takesOnly says what a value would have to be.
func (c column) takesOnly(what, value string) error {
	return fmt.Errorf("the column %s, of the type %s, keeps only %s, and not %q", c.name, c.declared, what, value)
}
