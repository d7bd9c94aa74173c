package sql

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/connect"
	"github.com/weir/weir/pkg/udr"
)

// family is the types of column that hold the same sort of value.
type family int

const (
	// ownNotation is a type that the server parses from text, such as uuid.
	ownNotation family = iota
	// dynamic is any column of SQLite.
	dynamic
	texts
	binaries
	enums
	sets
	booleans
	exactNumbers
	floats
	bitFields
	bitStrings
	years
	dates
	timestamps
	clocks
	intervals
	addresses
	documents
	// lossy is a type in which nothing is sure to stay as it is, such as an array of numeric(10,2).
	lossy
)

const unlimited = 1 << 30

// capacity is what a column holds exactly. Databases change the rest, and say nothing.
type capacity struct {
	database connect.Kind
	declared string
	family   family
	// places is the most digits after the point, of a number or of a second.
	places int
	// length is the most characters, bytes or bits.
	length int
	// padded means that a shorter value is filled up, and inBytes that a text's length counts those.
	padded, inBytes bool
	// floatBits is 32 or 64 if it keeps a fraction in binary. keepsInts means that a whole number is exact all the same.
	floatBits int
	keepsInts bool
	// members are those of an enum or a set, in order.
	members []string
	// fillsNull means that the server puts the present time in the place of a NULL.
	fillsNull bool
}

var (
	typeName = regexp.MustCompile(`^"?[a-z][a-z0-9_]*"?( varying)?`)
	// typeLimits matches up to two numbers in brackets.
	typeLimits = regexp.MustCompile(`\((\d{1,9})(?:,(-?\d{1,4}))?\)`)
	// secondsInterval leaves out such as "interval minute", which drops the seconds.
	secondsInterval = regexp.MustCompile(`^interval( .*second)?(\(\d\))?$`)
	quotedMember    = regexp.MustCompile(`'((?:[^']|'')*)'`)
	memberEscapes   = strings.NewReplacer(`''`, `'`, `\\`, `\`, `\n`, "\n", `\r`, "\r", `\0`, "\x00")
)

var families = map[string]family{
	"char": texts, "character": texts, "bpchar": texts, "varchar": texts, "character varying": texts, "citext": texts,
	"tinytext": texts, "text": texts, "mediumtext": texts, "longtext": texts, "name": texts, `"char"`: texts,
	"binary": binaries, "varbinary": binaries, "bytea": binaries, "tinyblob": binaries, "blob": binaries, "mediumblob": binaries, "longblob": binaries,
	"tinyint": exactNumbers, "smallint": exactNumbers, "mediumint": exactNumbers, "int": exactNumbers, "integer": exactNumbers, "bigint": exactNumbers,
	"numeric": exactNumbers, "decimal": exactNumbers, "money": exactNumbers,
	"real": floats, "float": floats, "double": floats,
	"enum": enums, "set": sets, "boolean": booleans, "bit": bitFields, "bit varying": bitStrings,
	"year": years, "date": dates, "timestamp": timestamps, "datetime": timestamps, "time": clocks, "interval": intervals,
	"inet": addresses, "cidr": addresses, "inet4": addresses, "inet6": addresses, "json": documents, "jsonb": documents,
}

// textBytes holds the lengths that a type's name implies.
var textBytes = map[string]int{`"char"`: 1, "name": 63, "tinytext": 1<<8 - 1, "text": 1<<16 - 1, "mediumtext": 1<<24 - 1}

func capacityOf(database connect.Kind, declared string) capacity {
	c := capacity{database: database, declared: declared, places: unlimited, length: unlimited}
	lower := strings.ToLower(declared)
	if database == connect.SQLite {
		return c.withAffinity(lower)
	}
	name := typeName.FindString(lower)
	c.family = families[name]
	if element, isArray := strings.CutSuffix(lower, "[]"); isArray {
		c.family = familyOfArray(element)
		return c
	}
	first, second := unlimited, unlimited
	if limits := typeLimits.FindStringSubmatch(lower); limits != nil {
		first, _ = strconv.Atoi(limits[1])
		second, _ = strconv.Atoi(limits[2]) // 0, if it is left out
	}
	switch c.family {
	case texts, binaries, bitFields, bitStrings:
		c.length = first
		c.padded = first != unlimited && slices.Contains([]string{"char", "character", "binary"}, name)
		if length := textBytes[name]; length > 0 && (name != "text" || database == connect.MySQL) {
			c.length = length
			c.inBytes = true
		}
	case enums, sets:
		for _, quoted := range quotedMember.FindAllStringSubmatch(declared, -1) {
			c.members = append(c.members, memberEscapes.Replace(quoted[1]))
		}
	case exactNumbers:
		c.places = second
		if strings.Contains(name, "int") {
			c.places = 0
		}
	case floats:
		c.places = second
		c.floatBits = 32
		if name == "double" {
			c.floatBits = 64
		}
	case timestamps, clocks, intervals:
		c.places = min(first, 6)
		if first == unlimited && database == connect.MySQL {
			c.places = 0
		}
		if c.family == intervals && !secondsInterval.MatchString(lower) {
			c.family = lossy
		}
	}
	return c
}

// withAffinity follows SQLite's rules for a declared type.
func (c capacity) withAffinity(declared string) capacity {
	has := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(declared, word) })
	}
	c.family = dynamic
	if has("int") || declared != "" && !has("char", "clob", "text", "blob") {
		c.floatBits = 64
		c.keepsInts = has("int") || !has("real", "floa", "doub") //nolint:misspell // SQLite looks for just these letters
	}
	return c
}

// familyOfArray allows a string in PostgreSQL's notation only if no element can be rounded or cut.
func familyOfArray(element string) family {
	if slices.Contains([]string{"text", "character varying", "smallint", "integer", "bigint", "numeric", "boolean", "uuid", "inet"}, element) {
		return ownNotation
	}
	return lossy
}

// keeps reports whether some values of a kind come back from the column as they went in.
func (c capacity) keeps(kind udr.Kind) bool {
	is := func(kinds ...udr.Kind) bool { return slices.Contains(kinds, kind) }
	switch c.family {
	case dynamic:
		return c.floatBits == 0 || c.keepsInts || !isExact(kind)
	case texts:
		return !is(udr.KindBytes)
	case binaries:
		return true
	case enums, sets:
		return is(udr.KindString) || is(udr.KindBool, udr.KindInt, udr.KindDecimal) && slices.ContainsFunc(c.members, plainNumber.MatchString)
	case booleans:
		return is(udr.KindBool, udr.KindInt, udr.KindString)
	case exactNumbers:
		return isExact(kind) || is(udr.KindFloat, udr.KindBool, udr.KindString)
	case floats:
		return is(udr.KindFloat, udr.KindBool, udr.KindString)
	case bitFields:
		return is(udr.KindBool, udr.KindInt) || is(udr.KindString) && c.database == connect.Postgres
	case years:
		return is(udr.KindInt, udr.KindString)
	case dates, timestamps:
		return is(udr.KindTime, udr.KindString)
	case clocks, intervals:
		return is(udr.KindDuration, udr.KindString)
	case addresses:
		return is(udr.KindIP, udr.KindString)
	case documents:
		return !is(udr.KindTime, udr.KindIP, udr.KindBytes)
	case ownNotation, bitStrings:
		return is(udr.KindString)
	}
	return false
}

// sums reports whether the database's plus keeps a total. MySQL would add texts as floats, and times as their digits.
func (c capacity) sums() bool {
	return c.family == dynamic || c.family == exactNumbers || c.family == intervals || c.family == floats && c.floatBits == 64
}

// isMoney reports whether the server would read a number by its locale, in which a point may part thousands.
func (c capacity) isMoney() bool {
	return c.database == connect.Postgres && strings.HasPrefix(c.declared, "money(")
}

func isExact(kind udr.Kind) bool {
	return kind == udr.KindInt || kind == udr.KindDecimal || kind == udr.KindDuration
}
