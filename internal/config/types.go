package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/config/suggest"
	"github.com/weir/weir/pkg/udr"
)

var primitives = map[string]*udr.Type{
	"bool": udr.BoolType, "int": udr.IntType, "float": udr.FloatType, "decimal": udr.DecimalType,
	"string": udr.StringType, "time": udr.TimeType, "duration": udr.DurationType, "ip": udr.IPType, "bytes": udr.BytesType,
}

// ErrTooDeep refuses a type that nests deeper than [MaxNesting].
var ErrTooDeep = fmt.Errorf("types nest deeper than the limit of %d", MaxNesting)

// Primitives returns the names of the built-in types, sorted.
func Primitives() []string { return slices.Sorted(maps.Keys(primitives)) }

// ParseType reads a type such as list(decimal(4)). named is asked for each name that
// is not built in.
func ParseType(text string, named func(name string) (*udr.Type, error)) (*udr.Type, error) {
	if strings.Count(text, "(") > MaxNesting {
		return nil, ErrTooDeep
	}
	name, arguments, hasArguments := strings.Cut(strings.TrimSpace(text), "(")
	if !hasArguments && primitives[name] != nil {
		return primitives[name], nil
	} else if !hasArguments {
		return named(name)
	}
	arguments, closed := strings.CutSuffix(arguments, ")")
	if !closed {
		return nil, errors.New(`a ) is missing; between braces, put quotes around a type with a comma, as in "map(string, int)"`)
	}
	switch name {
	case "decimal":
		scale, err := strconv.Atoi(strings.TrimSpace(arguments))
		if err != nil {
			return nil, fmt.Errorf("decimal takes its number of places, as in decimal(4), not %q", arguments)
		}
		return udr.FixedDecimalType(scale)
	case "list", "table":
		elem, err := ParseType(arguments, named)
		if err != nil || name == "list" {
			return udr.ListType(elem), err
		}
		return udr.TableType(elem)
	case "map":
		keyText, elemText, paired := strings.Cut(arguments, ",")
		if !paired {
			return nil, errors.New("map takes a key and a value, as in map(string, int)")
		}
		key, keyErr := ParseType(keyText, named)
		elem, elemErr := ParseType(elemText, named)
		if keyErr != nil || elemErr != nil {
			return nil, cmp.Or(keyErr, elemErr)
		}
		return udr.MapType(key, elem)
	}
	return nil, fmt.Errorf("unknown type %q%s", name+"(…)", suggest.Hint(name, []string{"decimal", "list", "map", "table"}))
}
