package scaffold

import (
	"fmt"
	"slices"
	"strings"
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
