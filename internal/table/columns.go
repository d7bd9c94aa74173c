package table

import (
	"slices"

	"github.com/weir/weir/internal/config/suggest"
	"github.com/weir/weir/internal/format/scalar"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// columnChooser finds the columns that the settings name, and gathers the mistakes.
type columnChooser struct {
	row      *udr.Type
	chosen   []int
	mistakes []error
}

func (c *columnChooser) refuse(setting, message string, args ...any) {
	c.mistakes = append(c.mistakes, agent.Mistakef(setting, message, args...))
}

// choose returns the named column, or the closest to a misspelt name. check says
// what a column must be, if this one is not.
func (c *columnChooser) choose(setting, name string, check func(udr.Field) string) int {
	if name == "" {
		return none
	}
	column, found := c.row.Index(name)
	if !found {
		c.refuse(setting, "the table has no column %q%s", name, suggest.Hint(name, c.row.FieldNames()))
		closest, _ := suggest.Closest(name, c.row.FieldNames())
		if column, found = c.row.Index(closest); !found {
			return none
		}
		return column
	}
	if slices.Contains(c.chosen, column) {
		c.refuse(setting, "the column %s is already used to choose rows", name)
	} else if need := check(c.row.Fields()[column]); need != "" {
		c.refuse(setting, "declare the column %s as %s", name, need)
	}
	c.chosen = append(c.chosen, column)
	return column
}

func checkKey(f udr.Field) string {
	if kind := f.Type.Kind(); f.Optional || kind != udr.KindString && kind != udr.KindInt && kind != udr.KindBool && kind != udr.KindIP {
		return "string, int, bool or ip, and not optional, since it is a key"
	}
	return ""
}

func checkPrefix(f udr.Field) string {
	if f.Optional || f.Type.Kind() != udr.KindString {
		return "string, and not optional, since it holds prefixes"
	}
	return ""
}

func checkDigits(f udr.Field) string {
	if f.Type.Kind() != udr.KindString {
		return "string, since it holds the digits of prefixes"
	}
	return ""
}

func checkValidity(f udr.Field) string {
	if f.Type.Kind() != udr.KindTime {
		return "time, or as time? if it may be empty"
	}
	return ""
}

// checkCells refuses the columns that no file could fill.
func (c *columnChooser) checkCells() {
	for _, field := range c.row.Fields() {
		if !scalar.Fits(field.Type) {
			c.refuse("columns", "a cell cannot hold %s, which is a %s", field.Name, field.Type.Kind())
		}
	}
}
