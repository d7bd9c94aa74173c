// Package scalar converts between text and the values that fit in one cell. It
// refuses what it would have to guess or round, and knows nothing of lines,
// columns or quotes.
package scalar

import (
	"encoding/hex"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Parser reads values as the options spell them. It remembers the last date that
// it read, so each goroutine uses its own copy.
type Parser struct {
	mark  byte
	clock clock
}

// NewParser returns the parser for the options, or the mistakes in them.
func NewParser(options format.ReadOptions) (Parser, error) {
	clock, err := newClock(options.TimeLayout, options.Timezone)
	parser := Parser{mark: '.', clock: clock}
	switch options.DecimalMark {
	case "", ".":
	case ",":
		parser.mark = ','
	default:
		err = errors.Join(err, agent.Mistakef("decimal_mark", `a decimal mark is "." or ",", not %q`, options.DecimalMark))
	}
	return parser, err
}

// Fits reports whether values of type t fit in one cell.
func Fits(t *udr.Type) bool { return t.Kind() < udr.KindRecord }

// IsEmpty reports whether text, as a value of type t, says nothing.
func IsEmpty(t *udr.Type, text string) bool {
	return text == "" || text[0] <= ' ' && t.Kind() != udr.KindString && strings.TrimSpace(text) == ""
}

// Parse reads a value of type t. Spaces around it are ignored, unless it is a
// string. The error names the text and the cause.
func (p *Parser) Parse(t *udr.Type, text string) (udr.Value, error) {
	// Most cells are of these three sorts.
	switch t.Kind() {
	case udr.KindString:
		return udr.StringValue(text), nil
	case udr.KindInt:
		if n, plain := plainInt(text); plain {
			return udr.IntValue(n), nil
		}
	case udr.KindTime:
		if at, plain := p.clock.plain(text); plain {
			return udr.TimeValue(at), nil
		}
	}
	value, err := p.parse(t, strings.TrimSpace(text))
	return value, explain(t, text, err)
}

// CountsTime reports whether times are spelled as a number of units since 1970.
func (p *Parser) CountsTime() bool { return p.clock.layouts[0].perSecond != 0 }

// ParseEnd reads the time at which a period ends. A date alone includes its day.
func (p *Parser) ParseEnd(text string) (udr.Value, error) {
	end, err := p.clock.end(strings.TrimSpace(text))
	return udr.TimeValue(end), explain(udr.TimeType, text, err)
}

// explain puts the text before err, which reads as the rest of a sentence.
func explain(t *udr.Type, text string, err error) error {
	switch {
	case err == nil:
		return nil
	case strings.TrimSpace(text) == "":
		return fmt.Errorf("expected %s but found nothing", t)
	}
	return fmt.Errorf("%s %w", format.Quote(text), err)
}

func (p *Parser) parse(t *udr.Type, text string) (udr.Value, error) {
	switch t.Kind() {
	case udr.KindBool:
		return parseBool(text)
	case udr.KindInt, udr.KindFloat, udr.KindDecimal:
		return p.parseNumber(t, text)
	case udr.KindTime:
		at, err := p.clock.instant(text)
		return udr.TimeValue(at), err
	case udr.KindDuration:
		duration, err := time.ParseDuration(text)
		if err != nil {
			return udr.Value{}, errors.New("is not a duration with a unit, such as 90s or 1h30m")
		}
		return udr.DurationValue(duration), nil
	case udr.KindIP:
		addr, err := netip.ParseAddr(text)
		if err != nil || addr.Zone() != "" {
			return udr.Value{}, errors.New("is not an IP address")
		}
		return udr.IPValue(addr), nil
	case udr.KindBytes:
		raw, err := hex.DecodeString(text)
		if err != nil {
			return udr.Value{}, errors.New("is not bytes in hex")
		}
		return udr.BytesValue(string(raw)), nil
	}
	return udr.Value{}, fmt.Errorf("is not a %s", t)
}

func parseBool(text string) (udr.Value, error) {
	switch {
	case text == "1", strings.EqualFold(text, "true"), strings.EqualFold(text, "yes"):
		return udr.BoolValue(true), nil
	case text == "0", strings.EqualFold(text, "false"), strings.EqualFold(text, "no"):
		return udr.BoolValue(false), nil
	}
	return udr.Value{}, errors.New("is not true, false, yes, no, 1 or 0")
}
