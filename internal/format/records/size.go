package records

import (
	"fmt"
	"math"
	"regexp"
	"strconv"

	"github.com/weir/weir/pkg/udr"
)

var sizeSyntax = regexp.MustCompile(`^\s*([^-+*/\s]+)\s*(?:([-+*/])\s*([^-+*/\s]+)\s*)?$`)

// Size is a width or a count that may depend on earlier fields, such as 1440 / minutes.
type Size struct {
	text     string
	operator string
	operands [2]operand
}

// operand is a field of the record or, if index is negative, a constant.
type operand struct {
	index    int
	constant int64
}

// Size compiles a setting of a field, which may name the fields that g has before it.
func (g *Group) Size(f *Field, setting, text string) *Size {
	size := &Size{text: text, operands: [2]operand{{index: -1}, {index: -1}}}
	parts := sizeSyntax.FindStringSubmatch(text)
	if parts == nil {
		f.Mistakef(setting, "expected a number, an earlier field, or two of these with + - * or / between them, not %q", text)
		return size
	}
	size.operator = parts[2]
	for i, word := range []string{parts[1], parts[3]} {
		if constant, err := strconv.ParseInt(word, 10, 32); err == nil || word == "" {
			size.operands[i].constant = constant
		} else if index, found := g.findSteering(f.Place, setting, word); found {
			size.operands[i].index = index
			if g.declared[index].Type != udr.IntType || index == f.Index {
				f.Mistakef(setting, "%s must be an earlier field of type int", word)
			}
		}
	}
	return size
}

// Of returns the size within r, which is from 0 to [math.MaxInt32].
func (s *Size) Of(r *udr.Record) (int, error) {
	var terms [2]int64
	for i, operand := range s.operands {
		terms[i] = operand.constant
		if operand.index >= 0 {
			terms[i] = r.At(operand.index).Int()
		}
		if terms[i] < 0 || terms[i] > math.MaxInt32 {
			return 0, fmt.Errorf("%s is no size with %d", s.text, terms[i])
		}
	}
	size, other := terms[0], terms[1]
	switch s.operator {
	case "+":
		size += other
	case "-":
		size -= other
	case "*":
		size *= other
	case "/":
		if other == 0 || size%other != 0 {
			return 0, fmt.Errorf("%s is no whole number, as it is %d / %d", s.text, size, other)
		}
		size /= other
	}
	if size < 0 || size > math.MaxInt32 {
		return 0, fmt.Errorf("%s is no size, as it is %d", s.text, size)
	}
	return int(size), nil
}

// Check refuses to write a value whose size is not the one that r gives.
func (s *Size) Check(r *udr.Record, actual int) error {
	size, err := s.Of(r)
	if err == nil && size != actual {
		return fmt.Errorf("the size is %d, but %s asks for %d", actual, s.text, size)
	}
	return err
}
