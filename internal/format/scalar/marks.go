package scalar

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/weir/weir/pkg/udr"
)

// generalDigits is the most that a spreadsheet saves of a number before it turns to an exponent.
const generalDigits = 11

// parseNumber reads a number that a person or a spreadsheet may have written.
func (p *Parser) parseNumber(t *udr.Type, text string) (udr.Value, error) {
	mark := p.mark
	n, valid := scanNumeral(text, mark)
	if !valid && p.adapts() {
		mark = ','
		n, valid = scanNumeral(text, mark)
	}
	mayBeGrouped := len(n.fraction) == 3 && n.exponent == 0 && len(n.whole) <= 3 && n.whole != "" && n.whole[0] != '0'
	showsMark := n.fraction != ""
	if !valid {
		plain, ownMark := ungroup(text)
		if n, valid = scanNumeral(plain, '.'); !valid || p.markSet && ownMark != 0 && ownMark != p.mark {
			return udr.Value{}, p.whyNoNumber(t, text)
		}
		text = plain
		mark = ownMark
		mayBeGrouped = false
		showsMark = ownMark != 0
	}
	switch {
	case n.exponent > 0 && t.Kind() == udr.KindInt,
		n.exponent >= generalDigits && t.Kind() == udr.KindDecimal && n.lacksDigits() && strings.Contains(text, "E+"):
		return udr.Value{}, errors.New("is in scientific notation, so it may have lost digits; write it in full")
	case len(n.fraction) == 3 && t.Kind() == udr.KindInt:
		return udr.Value{}, errors.New("has a fraction or a thousands separator; write a whole number as digits alone")
	case showsMark && p.adapts():
		if err := p.noteMark(mark, mayBeGrouped); err != nil {
			return udr.Value{}, err
		}
	}
	return n.value(t, text)
}

// adapts reports whether it is for a source to show its decimal mark.
func (p *Parser) adapts() bool { return !p.markSet && p.habits != nil }

// noteMark refuses a number such as 1,234 if its mark may well separate thousands.
func (p *Parser) noteMark(mark byte, mayBeGrouped bool) error {
	seen, own := &p.habits.Mark, point
	if mark == ',' {
		own = comma
	}
	isUsual := own == point || p.habits.Semicolons
	switch {
	case mayBeGrouped && seen.Shown != own && (seen.Shown != 0 || !isUsual):
		return fmt.Errorf(`may have a thousands separator; remove that, or else set decimal_mark: "%c"`, mark)
	case mayBeGrouped && !seen.assume(own), !mayBeGrouped && !seen.show(own):
		return contradiction("decimal mark", "decimal_mark")
	}
	return nil
}

// groupings are the ways to separate thousands, with the decimal mark that goes with each, if one does.
var groupings = []struct {
	pattern *regexp.Regexp
	mark    byte
}{
	{regexp.MustCompile(`^([+-]?[1-9]\d{0,2}(?:,\d{3})+)\.(\d+)$|^([+-]?[1-9]\d{0,2}(?:,\d{3}){2,})$`), '.'},
	{regexp.MustCompile(`^([+-]?[1-9]\d{0,2}(?:\.\d{3})+),(\d+)$|^([+-]?[1-9]\d{0,2}(?:\.\d{3}){2,})$`), ','},
	{regexp.MustCompile(`^([+-]?[1-9]\d{0,2}(?:['’ \x{a0}\x{202f}]\d{3})+)\.(\d+)$`), '.'},
	{regexp.MustCompile(`^([+-]?[1-9]\d{0,2}(?:['’ \x{a0}\x{202f}]\d{3})+),(\d+)$`), ','},
	{regexp.MustCompile(`^([+-]?[1-9]\d{0,2}(?:['’\x{a0}\x{202f}]\d{3})+)()$`), 0},
}

// ungroup returns a number whose thousands separators cannot be its decimal mark without
// them and with a point, and the mark that it had. For any other text it returns "".
func ungroup(text string) (plain string, mark byte) {
	for _, grouping := range groupings {
		parts := grouping.pattern.FindStringSubmatch(text)
		if parts == nil {
			continue
		}
		whole := strings.Map(func(c rune) rune {
			if c == '-' || '0' <= c && c <= '9' {
				return c
			}
			return -1
		}, parts[1]+strings.Join(parts[3:], ""))
		return whole + "." + parts[2], grouping.mark
	}
	return "", 0
}

func (p *Parser) whyNoNumber(t *udr.Type, text string) error {
	other := byte(',')
	if p.mark == ',' {
		other = '.'
	}
	if n, valid := scanNumeral(text, other); valid && t.Kind() != udr.KindInt {
		advice := fmt.Sprintf(`is not a number with the decimal mark "%c"; set decimal_mark: "%c"`, p.mark, other)
		if len(n.fraction) == 3 {
			advice += " if that is meant, or else remove the thousands separator"
		}
		return errors.New(advice)
	}
	if t.Kind() == udr.KindInt {
		return errNotWhole
	}
	if strings.ContainsAny(text, "123456789") {
		return fmt.Errorf("%w; write it with no thousands separator, unit or currency sign", errNotNumber)
	}
	return errNotNumber
}
