package match

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/internal/agents/internal/grouping"
	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/record/codec"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// maxWait is well within what weir aggregates flush closes.
const maxWait = 3650 * 24 * time.Hour

// layout is what the settings come to. Its arrays are indexed by side.
type layout struct {
	result *udr.Type
	types  [2]*udr.Type
	// heads holds the types as they are stored.
	heads [2][]byte

	keys     []field
	time     field
	within   time.Duration
	compared []comparison
	meaning  string
}

// field is one that both sides have.
type field [2]udr.Path

func newLayout(s Settings, input *udr.Type) (*layout, error) {
	l := &layout{result: input}
	for i, side := range input.Fields() {
		l.types[i] = side.Type
		l.heads[i] = codec.Head(side.Type)
	}
	mistakes := []error{l.readTime(s.Time), l.readLimits(s)}
	for i, name := range s.Key {
		key, err := l.resolve(fmt.Sprint("key.", i), name)
		l.keys = append(l.keys, key)
		mistakes = append(mistakes, err)
	}
	for _, each := range s.Compare {
		compared, err := l.newComparison(each.Key, each.Value)
		l.compared = append(l.compared, compared)
		mistakes = append(mistakes, err)
	}
	// Stored state depends on this text, so it must never change.
	l.meaning = fmt.Sprintf("records that wait for a match by %v at %v", l.keys, l.time)
	return l, errors.Join(mistakes...)
}

func (l *layout) readTime(name string) (err error) {
	l.time, err = l.resolve("time", name)
	if err == nil && l.time.kind(left) != udr.KindTime {
		return agent.Mistakef("time", "%s is %s, not a time", l.time[left], l.time.kind(left))
	}
	return err
}

func (l *layout) readLimits(s Settings) (err error) {
	l.within, err = config.ParseDuration(s.Within)
	switch {
	case err != nil || l.within < 0 || l.within > maxWait:
		return agent.Mistakef("within", "within is a length of time from 0s to 3650d, such as 5s; not %q", s.Within)
	case s.Wait > maxWait:
		return agent.Mistakef("wait", "wait is at most 3650d")
	case len(s.Key) == 0:
		return agent.Mistakef("key", "a match needs at least one key field")
	}
	return nil
}

// resolve finds the field NAME or LEFT=RIGHT. An int may stand opposite a decimal or a string.
func (l *layout) resolve(setting, text string) (f field, err error) {
	leftName, rightName, differ := strings.Cut(text, "=")
	if !differ {
		rightName = leftName
	}
	for i, name := range []string{leftName, rightName} {
		if f[i], err = grouping.Resolve(l.types[i], setting, strings.TrimSpace(name)); err != nil {
			return f, err
		}
	}
	if f.kind(left) == f.kind(right) || f.has(udr.KindInt) && (f.has(udr.KindDecimal) || f.has(udr.KindString)) {
		return f, nil
	}
	return f, agent.Mistakef(setting, "%s is %s on the left and %s on the right; convert one of them in a script", text, f.kind(left), f.kind(right))
}

func (f field) kind(of side) udr.Kind { return f[of].Field().Type.Kind() }

func (f field) has(kind udr.Kind) bool { return f.kind(left) == kind || f.kind(right) == kind }

// missingField names one without which a record cannot be matched, or returns "".
func (l *layout) missingField(of side, r *udr.Record) string {
	if l.time[of].Get(r).IsAbsent() {
		return l.time[of].String()
	}
	for i := range l.keys {
		if l.keys[i][of].Get(r).IsAbsent() {
			return l.keys[i][of].String()
		}
	}
	return ""
}

// appendKey adds a text that only the records of one key have, on either side.
func (l *layout) appendKey(dst []byte, of side, r *udr.Record) []byte {
	for i := range l.keys {
		if value := l.keys[i][of].Get(r); value.Kind() == udr.KindInt {
			dst = strconv.AppendInt(dst, value.Int(), 10)
		} else {
			dst = batch.AppendKeyValue(dst, value.String())
		}
		dst = append(dst, ' ')
	}
	return dst
}

func (l *layout) restore(from agent.Allocator, of side, values []byte) (*udr.Record, error) {
	r := from.New(l.types[of])
	return r, codec.Fill(r, r.Type(), values)
}
