// Package scalar converts between text and the values that fit in one cell. It
// refuses what it would have to guess, and knows nothing of lines,
// columns or quotes.
package scalar

import (
	"encoding/hex"
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"strings"
	"time"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/localtime"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Parser reads values as the options write them. It remembers the last date that
// it read, so each goroutine uses its own copy.
type Parser struct {
	mark    byte
	markSet bool
	clock   clock
	// habits is nil unless the values are those of one source.
	habits    *Habits
	unrelated bool
}

// noField stands for a value that follows no other.
const noField = -1

// Within returns a parser for the values of one source, which keeps its habits up to date.
func (p *Parser) Within(habits *Habits) Parser {
	own := *p
	if !p.unrelated {
		own.habits = habits
	}
	return own
}

// Zone returns that of the times which name none.
func (p *Parser) Zone() *localtime.Zone { return p.clock.zone }

// NewParser returns the parser for the options, or the mistakes in them.
func NewParser(options format.ReadOptions) (Parser, error) {
	clock, err := newClock(options.TimeLayout, options.Timezone)
	parser := Parser{mark: '.', markSet: options.DecimalMark != "", clock: clock, unrelated: options.Unrelated}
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
	return p.ParseField(noField, t, text)
}

// ParseField is Parse for the next value of a field, by its number. The order of a field's
// times can show that one is in the second pass of the hour that clocks repeat.
func (p *Parser) ParseField(field int, t *udr.Type, text string) (udr.Value, error) {
	// Most cells are of these three sorts.
	switch t.Kind() {
	case udr.KindString:
		return udr.StringValue(text), nil
	case udr.KindInt:
		if n, plain := plainInt(text); plain {
			return udr.IntValue(n), nil
		}
	case udr.KindTime:
		seconds, isLocal, plain := p.clock.plain(text)
		if plain && isLocal {
			seconds = p.clock.instantOf(seconds, field, p.habits)
		}
		if plain {
			return udr.TimeValue(time.Unix(seconds, 0)), nil
		}
	}
	value, err := p.parse(field, t, strings.TrimSpace(text))
	return value, explain(t, text, err)
}

// CountsTime reports whether times are written as a number of units since 1970.
func (p *Parser) CountsTime() bool { return p.clock.layouts[0].perSecond != 0 }

// ParseEnd reads the time at which a period ends. A date alone includes its day.
func (p *Parser) ParseEnd(text string) (udr.Value, error) {
	end, err := p.clock.end(strings.TrimSpace(text), p.habits)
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

func (p *Parser) parse(field int, t *udr.Type, text string) (udr.Value, error) {
	switch t.Kind() {
	case udr.KindBool:
		return parseBool(text)
	case udr.KindInt, udr.KindFloat, udr.KindDecimal:
		return p.parseNumber(t, text)
	case udr.KindTime:
		at, err := p.clock.parse(text, field, p.habits)
		return udr.TimeValue(at), err
	case udr.KindDuration:
		duration, err := ParseDuration(text)
		return udr.DurationValue(duration), err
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

var (
	stopwatch     = regexp.MustCompile(`^(-?\d+):([0-5]\d):([0-5]\d(?:[.,]\d+)?)$`)
	halfStopwatch = regexp.MustCompile(`^-?\d+:\d\d$`)
)

// ParseDuration reads 5m36s, 00:05:36 and ISO 8601's PT5M36S. The error reads on from the text.
func ParseDuration(text string) (time.Duration, error) {
	if parts := stopwatch.FindStringSubmatch(text); parts != nil {
		text = parts[1] + "h" + parts[2] + "m" + strings.Replace(parts[3], ",", ".", 1) + "s"
	} else if clock, isISO := strings.CutPrefix(text, "PT"); isISO {
		text = strings.ToLower(clock)
	}
	duration, err := time.ParseDuration(text)
	switch {
	case err == nil:
		return duration, nil
	case halfStopwatch.MatchString(text):
		return 0, errors.New("could be hours and minutes, or minutes and seconds; write all three, as in 00:05:36")
	}
	return 0, errors.New("is not a duration such as 90s, 1h30m or 00:05:36")
}
