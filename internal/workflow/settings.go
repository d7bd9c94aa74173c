package workflow

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/internal/suggest"
	"github.com/weir/weir/pkg/agent"
)

// places remembers where each setting was written.
type places struct {
	values map[string]*value // by the names of [agent.Mistake.Setting]
	// refused holds the settings that were missing or could not be read.
	refused map[string]bool
}

// setting is one field of a settings struct, as [agent.Define] describes it.
type setting struct {
	name   string
	tags   reflect.StructTag
	target reflect.Value
}

func settingsOf(target reflect.Value) []setting {
	var all []setting
	for field, v := range target.Fields() {
		switch name := field.Tag.Get("yaml"); {
		case name == ",inline":
			all = append(all, settingsOf(v)...)
		case name != "" && name != "-":
			all = append(all, setting{name, field.Tag, v})
		}
	}
	return all
}

// settingsLoader fills in the settings of one agent or table.
type settingsLoader struct {
	*loader
	places
	owner string
}

// loadSettings fills the struct that target points to from v. head is where a missing
// setting is reported. The settings named in others are left to the caller.
func (l *loader) loadSettings(owner string, head, v *value, target any, others ...string) places {
	s := settingsLoader{l, places{map[string]*value{}, map[string]bool{}}, owner}
	s.fillStruct("", head, v, reflect.ValueOf(target).Elem(), others)
	return s.places
}

func (s settingsLoader) fillStruct(prefix string, head, v *value, target reflect.Value, known []string) {
	settings := settingsOf(target)
	for _, field := range settings {
		known = append(known, field.name)
		if field.tags.Get("shorthand") == "true" && (v.kind == scalar || v.kind == list) {
			v = &value{kind: mapping, keys: []*value{{kind: scalar, text: field.name}}, items: []*value{v}}
		}
	}
	reported := len(s.report)
	for name, given := range s.sections(v, "setting", known...) {
		if given.kind != empty {
			s.values[prefix+name] = given
		}
	}
	for i := reported; i < len(s.report); i++ {
		s.report[i].Message = s.owner + ": " + s.report[i].Message
	}
	for _, field := range settings {
		name := prefix + field.name
		reported := len(s.report)
		if given := s.values[name]; given != nil {
			s.fill(name, given, field)
		} else if text, has := field.tags.Lookup("default"); has {
			s.fill(name, &value{kind: scalar, text: text, line: head.line, column: head.column}, field)
		} else if field.tags.Get("required") == "true" {
			s.errorf(head, "%s: the setting %q is missing. %s", s.owner, name, field.tags.Get("doc"))
		}
		s.refused[name] = len(s.report) > reported
	}
}

func (s settingsLoader) fill(name string, v *value, field setting) {
	switch target := field.target; {
	case target.Kind() == reflect.Struct:
		s.fillStruct(name+".", v, v, target, nil)
	case target.Kind() == reflect.Slice:
		items := v.items
		if v.kind != list {
			items = []*value{v}
		}
		target.Set(reflect.MakeSlice(target.Type(), len(items), len(items)))
		for i, item := range items {
			itemName := name + "." + strconv.Itoa(i)
			s.values[itemName] = item
			s.fill(itemName, item, setting{field.name, field.tags, target.Index(i)})
		}
	case v.kind == mapping:
		s.errorf(v, "%s: %s takes a single value; put quotes around one that has braces or a colon", s.owner, field.name)
	case v.kind != scalar:
		s.errorf(v, "%s: %s takes a single value, not %s", s.owner, field.name, v.kind)
	default:
		reported := len(s.report)
		text, base := s.expand(v)
		if len(s.report) > reported {
			return
		}
		if text != "" && target.Type() == reflect.TypeFor[agent.Path]() {
			text = s.resolve(text, base)
		}
		if err := field.set(text); err != nil {
			s.errorf(v, "%s: %s %v", s.owner, field.name, err)
		}
	}
}

func (field setting) set(text string) error {
	if enum, has := field.tags.Lookup("enum"); has && !slices.Contains(strings.Split(enum, ","), text) {
		return fmt.Errorf("cannot be %q%s", text, suggest.Hint(text, strings.Split(enum, ",")))
	}
	switch target := field.target; {
	case target.Type() == reflect.TypeFor[agent.Path]() && text == "":
		return errors.New("is empty; it must name a file or a folder")
	case target.Type() == reflect.TypeFor[time.Duration]():
		d, err := parseDuration(text)
		if err != nil || d <= 0 {
			return fmt.Errorf("must be a length of time above zero, such as 500ms, 10s, 12h or 30d, not %q", text)
		}
		target.SetInt(int64(d))
	case target.Kind() == reflect.String:
		target.SetString(text)
	case target.Kind() == reflect.Bool:
		b, err := strconv.ParseBool(text)
		if err != nil {
			return fmt.Errorf("must be true or false, not %q", text)
		}
		target.SetBool(b)
	case target.CanInt():
		n, err := strconv.ParseInt(text, 10, target.Type().Bits())
		if err != nil {
			return fmt.Errorf("must be a whole number, not %q", text)
		}
		target.SetInt(n)
	default:
		return fmt.Errorf("has the Go type %s, which a workflow cannot set", target.Type())
	}
	return nil
}

// parseDuration is [time.ParseDuration], and also takes a whole number of days.
func parseDuration(text string) (time.Duration, error) {
	if days, inDays := strings.CutSuffix(text, "d"); inDays {
		n, err := strconv.ParseUint(days, 10, 16)
		return time.Duration(n) * 24 * time.Hour, err
	}
	return time.ParseDuration(text)
}
