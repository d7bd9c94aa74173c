package sql

import (
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"slices"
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
	// wrapper is a record of this field alone, by which a list, map or record is spelled as JSON.
	wrapper *udr.Type
	capacity
}

func newColumn(field udr.Field) column {
	wrapper, _ := udr.RecordType("Cell", udr.Field{Name: "v", Type: field.Type}) // the field's type is valid
	return column{field: field, name: field.Name, wrapper: wrapper}
}

func (c column) isNumber() bool { return c.isExact() || c.field.Type.Kind() == udr.KindFloat }

func (c column) isExact() bool {
	kind := c.field.Type.Kind()
	return kind == udr.KindInt || kind == udr.KindDecimal || kind == udr.KindDuration
}

// capacity is what a column holds exactly. Databases round the rest, and say nothing.
type capacity struct {
	declared string
	// places is the most digits after the point, of a number or of a second.
	places int
	// floats means that it keeps a fraction in binary, and onlyFloats a whole number too.
	floats, onlyFloats bool
	wholeDays          bool
}

const anyPlaces = 1 << 10

// declaration matches a type's first word, and up to two numbers in brackets after it.
var declaration = regexp.MustCompile(`^([a-z]*) ?(?:\((\d{1,4})(?:,(-?\d{1,4}))?\))?`)

func capacityOf(kind connect.Kind, declared string) capacity {
	c, lower := capacity{declared: declared, places: anyPlaces}, strings.ToLower(declared)
	if kind == connect.SQLite { // these are its rules of affinity
		has := func(words ...string) bool {
			return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(lower, word) })
		}
		c.floats = has("int") || lower != "" && !has("char", "clob", "text", "blob")
		c.onlyFloats = c.floats && !has("int") && has("real", "floa", "doub") //nolint:misspell // SQLite looks for just these letters
		return c
	}
	parts := declaration.FindStringSubmatch(lower)
	first, _ := strconv.Atoi(parts[2]) // 0, if it is left out
	second, _ := strconv.Atoi(parts[3])
	switch parts[1] {
	case "tinyint", "smallint", "mediumint", "int", "integer", "bigint":
		c.places = 0
	case "numeric", "decimal":
		if parts[2] != "" {
			c.places = second
		}
	case "money":
		c.places = 2
	case "real", "float", "double":
		c.floats, c.onlyFloats = true, true
	case "date":
		c.wholeDays = true
	case "timestamp", "datetime":
		if parts[2] != "" || kind == connect.MySQL {
			c.places = first
		}
	}
	return c
}

// argument returns a value as the driver takes it, or why the column would change it.
func (c column) argument(kind connect.Kind, v udr.Value) (any, error) {
	switch v.Kind() {
	case udr.KindAbsent:
		if c.key {
			return nil, errors.New("it is absent, but part of the key")
		}
		return nil, nil
	case udr.KindString:
		if kind == connect.Postgres && strings.Contains(v.Text(), "\x00") {
			return nil, errors.New("PostgreSQL takes no NUL in text")
		}
		if (c.floats || c.places == 0) && isRespelled(v.Text()) {
			return nil, fmt.Errorf("the column %s, of the type %s, would make a number of the text %q", c.name, c.declared, v.Text())
		}
		return v.Text(), nil
	case udr.KindBytes:
		if kind == connect.Postgres {
			return `\x` + hex.EncodeToString([]byte(v.Text())), nil
		}
		return []byte(v.Text()), nil
	case udr.KindBool:
		if v.Bool() {
			return "1", nil
		}
		return "0", nil
	case udr.KindInt:
		if kind == connect.SQLite {
			return v.Int(), nil
		}
		return c.number(kind, strconv.FormatInt(v.Int(), 10))
	case udr.KindDecimal:
		return c.number(kind, v.Decimal().String())
	case udr.KindDuration:
		return c.number(kind, udecimal.MustFromInt64(int64(v.Duration()), 9).String())
	case udr.KindTime:
		return c.instant(kind, v.Time())
	case udr.KindList, udr.KindMap, udr.KindRecord:
		return c.json(v)
	}
	text, err := scalar.Append(nil, c.field.Type, v)
	return string(text), err
}

var numeral = regexp.MustCompile(`^\s*[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?\s*$`)

// isRespelled reports whether a text would come back from a numeric column as another, such as 044 as 44.
func isRespelled(text string) bool {
	n, err := strconv.ParseInt(text, 10, 64)
	return (err != nil || strconv.FormatInt(n, 10) != text) && numeral.MatchString(text)
}

func (c column) number(kind connect.Kind, text string) (any, error) {
	whole, fraction, _ := strings.Cut(text, ".")
	places := len(fraction)
	if places == 0 { // a numeric(5,-2) rounds to hundreds
		places = len(strings.TrimRight(whole, "0")) - len(whole)
	}
	if places > c.places && text != "0" || kind == connect.SQLite && c.floats && !survivesSQLite(text) {
		return nil, c.wouldRound(text)
	}
	return text, nil
}

// instant cuts a time to the microsecond, the finest that the servers have.
func (c column) instant(kind connect.Kind, at time.Time) (any, error) {
	layout := "2006-01-02T15:04:05.999999Z"
	switch kind {
	case connect.SQLite:
		layout = time.RFC3339Nano
	case connect.MySQL:
		layout = "2006-01-02 15:04:05.999999"
	}
	_, fraction, _ := strings.Cut(at.Format("5.999999"), ".")
	if len(fraction) > c.places || c.wholeDays && !at.Equal(at.Truncate(24*time.Hour)) {
		return nil, c.wouldRound(at.Format(time.RFC3339Nano))
	}
	return at.Format(layout), nil
}

func (c column) wouldRound(value string) error {
	return fmt.Errorf("the column %s, of the type %s, would round %s", c.name, c.declared, value)
}

func (c column) json(v udr.Value) (any, error) {
	cell := udr.New(c.wrapper)
	cell.Put(0, v)
	line, err := new(jsonl.Printer).Append(nil, cell)
	return strings.TrimSuffix(strings.TrimPrefix(string(line), `{"v":`), "}\n"), err
}
