package delimited

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/format/records"
	"github.com/weir/weir/pkg/udr"
)

// DerivedSettings say how a time follows from other fields.
type DerivedSettings struct {
	Value string             `yaml:"value" shorthand:"true" required:"true" doc:"A time, and then + or - a number of seconds, once or more: start + duration."`
	When  config.Map[string] `yaml:"when" doc:"The patterns that fields must match, or else this optional time is absent."`
}

// maxOffset is more seconds than any usage lasts, and too few to overflow.
const maxOffset = 1 << 32

// derived is a time that is some seconds from another.
type derived struct {
	*records.Field
	base  *records.Field
	terms []term
	when  records.Condition
}

type term struct {
	sign    time.Duration
	seconds *records.Field
}

func (t *rowType) derive(f *records.Field, s DerivedSettings) {
	find := func(name string, typ *udr.Type) *records.Field {
		i := slices.IndexFunc(t.Fields, func(other *records.Field) bool { return other.Name == name && other.Type == typ && !other.Optional })
		if i < 0 || t.Fields[i] == f {
			f.Mistakef("otherwise", "%s has no other field %q that is a %s and not optional", t.Name, name, typ)
			return nil
		}
		return t.Fields[i]
	}
	words := strings.Fields(s.Value)
	if f.Type != udr.TimeType || len(words)%2 == 0 || len(s.When) > 0 && !f.Optional {
		f.Mistakef("otherwise", "otherwise is for a time, such as start + duration, and only an optional one can have when")
		return
	}
	d := derived{Field: f, base: find(words[0], udr.TimeType), when: t.Condition(f.Within("otherwise.when"), s.When)}
	for pair := range slices.Chunk(words[1:], 2) {
		sign, known := map[string]time.Duration{"+": 1, "-": -1}[pair[0]]
		if !known {
			f.Mistakef("otherwise", "expected + or - but found %q", pair[0])
		}
		d.terms = append(d.terms, term{sign, find(pair[1], udr.IntType)})
	}
	t.derived = append(t.derived, d)
}

func (d *derived) put(row *udr.Record) error {
	if !d.when.Holds(row) {
		return nil
	}
	at := d.base.Of(row).Time()
	for _, term := range d.terms {
		seconds := term.seconds.Of(row).Int()
		if seconds < -maxOffset || seconds > maxOffset {
			return fmt.Errorf("%s: %d is too many seconds", term.seconds.Name, seconds)
		}
		at = at.Add(term.sign * time.Duration(seconds) * time.Second)
	}
	row.Put(d.Index, udr.TimeValue(at))
	return nil
}
