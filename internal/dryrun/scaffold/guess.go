package scaffold

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/scalar"
	"github.com/weir/weir/pkg/udr"
)

// field is what the values at one place in the records have in common.
type field struct {
	// source is the column, the key or the path.
	source string
	values guess
	isList bool
	// present counts the records above in which it has a value, and objects its values that are records.
	present, objects int
	fields           []*field
}

// child returns the field within f, adding it if it is new.
func (f *field) child(source string) *field {
	i := slices.IndexFunc(f.fields, func(known *field) bool { return known.source == source })
	if i < 0 {
		i, f.fields = len(f.fields), append(f.fields, &field{source: source})
	}
	return f.fields[i]
}

func (f *field) isNested() bool {
	return slices.ContainsFunc(f.fields, func(within *field) bool { return within.isList || len(within.fields) > 0 })
}

// draft returns a format file: head, and then the fields of root. sourceSetting is what
// the kind calls a field's source.
func draft(head string, root *field, sourceSetting, indent string) Draft {
	var text strings.Builder
	fmt.Fprintf(&text, "# Guessed from a sample. Check what is taken for a record and each type, and set timezone if times are local.\n%s", head)
	root.write(&text, sourceSetting, indent)
	return Draft{Records: root.objects, Format: text.String(), nested: root.isNested()}
}

// recordsHead and recordsIndent lead to the fields, in a kind that has record types.
const recordsHead, recordsIndent = "\nrecords:\n  Usage:\n", "    "

func (f *field) write(text *strings.Builder, sourceSetting, indent string) {
	fmt.Fprintf(text, "%sfields:\n", indent)
	var taken []string
	for _, within := range f.fields {
		name := identifier(within.source, "value")
		for slices.Contains(taken, name) {
			name += "_"
		}
		taken = append(taken, name)
		typ, layout, note := within.typ(within.present < f.objects)
		if strings.Contains(typ, ",") {
			typ = quote(typ)
		}
		settings := []string{"type: " + typ}
		if name != within.source {
			settings = append(settings, sourceSetting+": "+quote(within.source))
		}
		if layout != "" {
			settings = append(settings, "time_layout: "+quote(layout))
		}
		if note != "" {
			note = " # " + note
		}
		fmt.Fprintf(text, "%s  %s:", indent, quote(name))
		switch {
		case len(within.fields) > 0:
			fmt.Fprintf(text, "%s\n%s    %s\n", note, indent, strings.Join(settings, "\n"+indent+"    "))
			within.write(text, sourceSetting, indent+"    ")
		case len(settings) > 1:
			fmt.Fprintf(text, " { %s }%s\n", strings.Join(settings, ", "), note)
		default:
			fmt.Fprintf(text, " %s%s\n", typ, note)
		}
	}
}

func (f *field) typ(optional bool) (typ, layout, note string) {
	switch {
	case len(f.fields) > 0:
		typ = "record"
	case f.objects > 0:
		typ, note = "map(string, string)", "always empty in the sample"
	default:
		typ, layout, note = f.values.best(f.source)
	}
	if f.isList {
		typ = "list(" + typ + ")"
	}
	if optional {
		typ += "?"
	}
	return typ, layout, note
}

// shapes is a set of the things that a text could be.
type shapes uint

const (
	isBool shapes = 1 << iota
	isInt
	isPointDecimal
	isCommaDecimal
	// isGrouped is a number such as 1,234, whose mark may separate thousands.
	isGrouped
	isTime
	isIP
	// isDigits is a number that must stay as it is written.
	isDigits
)

// A quantity has no leading zero or plus, and fewer digits than a phone number.
var (
	wholeNumber = regexp.MustCompile(`^-?(0|[1-9]\d{0,8})$`)
	fraction    = regexp.MustCompile(`^-?(0|[1-9]\d{0,8})[.,]\d{1,19}$`)
	grouped     = regexp.MustCompile(`^-?[1-9]\d{0,2}(,\d{3})?$`)
	digits      = regexp.MustCompile(`^\+?\d+$`)
	namesAnID   = regexp.MustCompile(`(?i:(^|[^a-z])(id|no|src|dst|zip)$|number|phone|msisdn|imsi|imei|prefix|code|account|caller|callee|called|calling)|[a-z](Id|ID)$`)
)

func shapesOf(text string) (found shapes) {
	if digits.MatchString(text) {
		found |= isDigits
	}
	if grouped.MatchString(text) {
		found |= isGrouped
	}
	iso, _ := scalar.NewParser(format.ReadOptions{}) // no options hold no mistake
	parses := func(t *udr.Type) bool { _, err := iso.Parse(t, text); return err == nil }
	switch {
	case wholeNumber.MatchString(text):
		return found | isInt | isPointDecimal | isCommaDecimal
	case fraction.MatchString(text) && strings.Contains(text, "."):
		return isPointDecimal
	case fraction.MatchString(text):
		return found | isCommaDecimal
	case strings.EqualFold(text, "true"), strings.EqualFold(text, "false"):
		return isBool
	case len(text) >= len("2006-01-02") && text[4] == '-' && parses(udr.TimeType):
		return isTime
	case parses(udr.IPType):
		return isIP
	}
	return found
}

// guess narrows down the type of some values.
type guess struct {
	count    int
	possible shapes
	layouts  []string // in which all the values are times
	// literal is set if some values are JSON numbers that only a number's type can take.
	literal *udr.Type
}

func (g *guess) add(text string) {
	g.count++
	if g.count == 1 {
		g.possible, g.layouts = shapesOf(text), scalar.FittingLayouts(text)
		return
	}
	if g.possible != 0 {
		g.possible &= shapesOf(text)
	}
	g.layouts = slices.DeleteFunc(g.layouts, func(layout string) bool {
		_, err := time.Parse(layout, text)
		return err != nil
	})
}

// isTyped reports whether all the values are something other than words.
func (g *guess) isTyped() bool { return g.possible != 0 || len(g.layouts) > 0 }

// resembles reports whether text is a number if the values are, or else is what they are.
func (g *guess) resembles(text string) bool {
	const numbers = isInt | isPointDecimal | isCommaDecimal | isGrouped | isDigits
	own := shapesOf(text)
	return own&g.possible != 0 || own&numbers != 0 && g.possible&numbers != 0 || len(g.layouts) > 0 && len(scalar.FittingLayouts(text)) > 0
}

// hasDecimalCommas reports whether the values show that their file has.
func (g *guess) hasDecimalCommas() bool {
	return g.possible&(isCommaDecimal|isPointDecimal|isGrouped) == isCommaDecimal
}

// useDecimalCommas makes what is a decimal that of a file with decimal commas.
func (g *guess) useDecimalCommas() {
	g.possible &^= isPointDecimal
	if g.possible&isCommaDecimal != 0 {
		g.possible |= isPointDecimal
	}
}

// best returns the type of a field of that name, with any time layout, and any note for the user.
func (g *guess) best(name string) (typ, layout, note string) {
	switch {
	case g.count == 0:
		return "string", "", "always empty in the sample"
	case g.literal != nil:
		return g.literal.String(), "", ""
	case g.possible&isDigits != 0 && (g.possible&isInt == 0 || namesAnID.MatchString(name)):
		return "string", "", "digits, kept as they are written; make it an int if it is a quantity"
	case g.possible&isBool != 0:
		return "bool", "", ""
	case g.possible&isInt != 0:
		return "int", "", ""
	case g.possible&isPointDecimal != 0:
		return "decimal", "", ""
	case g.possible&isCommaDecimal != 0:
		return "string", "", `if the comma is a decimal mark, make it a decimal and set decimal_mark: ","`
	case g.possible&isTime != 0:
		return "time", "", ""
	case g.possible&isIP != 0:
		return "ip", "", ""
	case len(g.layouts) == 1:
		return "time", g.layouts[0], ""
	case len(g.layouts) > 1:
		return "string", "", "a time, whose time_layout is " + strconv.Quote(g.layouts[0]) + " if the day is first, or else " + strconv.Quote(g.layouts[1])
	}
	return "string", "", ""
}
