package config

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/internal/config/suggest"
	"github.com/weir/weir/pkg/agent"
)

// maxValues bounds the work for a document whose aliases repeat one another.
const maxValues = 200_000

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

// filler fills in one settings struct.
type filler struct {
	*Document
	Places
}

// Fill sets the struct that target points to from v. Messages start with owner, unless
// that is empty. head is where a missing setting is reported. The settings named in
// others are left to the caller.
func (d *Document) Fill(owner string, head, v *Value, target any, others ...string) Places {
	f := filler{d, Places{values: map[string]*Value{}, refused: map[string]bool{}}}
	reported := len(d.Report)
	f.fillStruct("", head, v, reflect.ValueOf(target).Elem(), others)
	for i := reported; i < len(d.Report); i++ {
		if finding := &d.Report[i]; finding.File == d.Name && !finding.standsAlone {
			finding.Message = owned(owner, finding.Message)
		}
	}
	return f.Places
}

func (f filler) refuse(path string, v *Value, format string, args ...any) {
	f.refused[path] = true
	f.Errorf(v, format, args...)
}

func (f filler) fillStruct(prefix string, head, v *Value, target reflect.Value, known []string) {
	settings := settingsOf(target)
	for _, field := range settings {
		known = append(known, field.name)
		if field.tags.Get("shorthand") == "true" && (v.Kind == Scalar || v.Kind == List) {
			v = &Value{Kind: Mapping, Keys: []*Value{{Kind: Scalar, Text: field.name}}, Items: []*Value{v}}
		}
	}
	for name, given := range f.Sections(v, "setting", known...) {
		if given.Kind != Empty {
			f.values[prefix+name] = given
		}
	}
	for _, field := range settings {
		path := prefix + field.name
		if given := f.values[path]; given != nil {
			f.fill(path, given, field)
		} else if text, has := field.tags.Lookup("default"); has {
			f.fill(path, &Value{Kind: Scalar, Text: text, Line: head.Line, Column: head.Column}, field)
		} else if field.tags.Get("required") == "true" {
			f.refuse(path, head, "the setting %q is missing. %s", field.name, field.tags.Get("doc"))
		}
	}
}

func (f filler) fill(path string, v *Value, field setting) {
	f.filled++
	if f.filled > maxValues {
		f.refused[path] = true
		if f.filled == maxValues+1 {
			f.Errorf(v, "with its aliases expanded, the file has more than the limit of %d values", maxValues)
		}
		return
	}
	target := field.target
	switch kind := target.Kind(); {
	case f.resolvers[target.Type()] != nil:
		f.fillScalar(path, v, field)
	case kind == reflect.Pointer:
		target.Set(reflect.New(target.Type().Elem()))
		f.fill(path, v, setting{field.name, field.tags, target.Elem()})
	case kind == reflect.Struct:
		f.fillStruct(path+".", v, v, target, nil)
	case target.Type().Implements(reflect.TypeFor[ordered]()):
		f.fillMap(path, v, field)
	case kind == reflect.Slice:
		f.fillList(path, v, field)
	default:
		f.fillScalar(path, v, field)
	}
}

func (f filler) fillList(path string, v *Value, field setting) {
	items := v.Items
	if v.Kind != List {
		items = []*Value{v}
	}
	field.target.Set(reflect.MakeSlice(field.target.Type(), len(items), len(items)))
	for i, item := range items {
		itemPath := path + "." + strconv.Itoa(i)
		f.values[itemPath] = item
		f.fill(itemPath, item, setting{field.name, field.tags, field.target.Index(i)})
	}
}

func (f filler) fillMap(path string, v *Value, field setting) {
	if !f.Expect(v, Mapping) {
		f.refused[path] = true
		return
	}
	field.target.Set(reflect.MakeSlice(field.target.Type(), len(v.Keys), len(v.Keys)))
	for i, key := range v.Keys {
		entry := field.target.Index(i)
		item := v.Items[i]
		itemPath := path + "." + key.Text
		entry.FieldByName("Key").SetString(key.Text)
		if item.Kind == Empty {
			item = &Value{Kind: Empty, Line: key.Line, Column: key.Column}
		}
		f.values[itemPath] = item
		f.fill(itemPath, item, setting{key.Text, field.tags, entry.FieldByName("Value")})
	}
}

func (f filler) fillScalar(path string, v *Value, field setting) {
	switch v.Kind {
	case Scalar:
	case Mapping:
		f.refuse(path, v, "%s takes a single value; put quotes around one that has braces or a colon", field.name)
		return
	default:
		f.refuse(path, v, "%s takes a single value, not %s", field.name, v.Kind)
		return
	}
	text, base, expanded := f.expand(v)
	if !expanded {
		f.refused[path] = true
		return
	}
	if resolve := f.resolvers[field.target.Type()]; resolve != nil {
		resolved, err := resolve(text, base)
		field.target.Set(reflect.ValueOf(resolved))
		if report, inOtherFile := errors.AsType[Report](err); inOtherFile {
			f.refused[path], f.Report = true, append(f.Report, report...)
		} else if err != nil {
			f.refuse(path, v, "%v", err)
		}
		return
	}
	if text != "" && field.target.Type() == reflect.TypeFor[agent.Path]() {
		text = f.Resolve(text, base)
	}
	if err := field.set(text); err != nil {
		f.refuse(path, v, "%s %v", field.name, err)
	}
}

// expand reports false if Expand found a mistake, which is no fault of the setting's owner.
func (f filler) expand(v *Value) (text, base string, expanded bool) {
	if f.Expand == nil {
		return v.Text, "", true
	}
	reported := len(f.Report)
	text, base = f.Expand(v)
	for i := reported; i < len(f.Report); i++ {
		f.Report[i].standsAlone = true
	}
	return text, base, len(f.Report) == reported
}

func (field setting) set(text string) error {
	if enum, has := field.tags.Lookup("enum"); has && !slices.Contains(strings.Split(enum, ","), text) {
		return fmt.Errorf("cannot be %q%s", text, suggest.Hint(text, strings.Split(enum, ",")))
	}
	switch target := field.target; {
	case target.Type() == reflect.TypeFor[agent.Path]() && text == "":
		return errors.New("is empty; it must name a file or a folder")
	case target.Type() == reflect.TypeFor[time.Duration]():
		d, err := ParseDuration(text)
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
		return fmt.Errorf("has the Go type %s, which YAML cannot set", target.Type())
	}
	return nil
}

// ParseDuration is [time.ParseDuration], and also takes a whole number of days.
func ParseDuration(text string) (time.Duration, error) {
	if days, inDays := strings.CutSuffix(text, "d"); inDays {
		n, err := strconv.ParseUint(days, 10, 16)
		return time.Duration(n) * 24 * time.Hour, err
	}
	return time.ParseDuration(text)
}
