// Package config reads YAML into settings structs, and reports every mistake with its
// place. It knows nothing of what the settings mean.
//
// A struct has the fields and tags that [agent.Define] describes. It may also hold a
// [Map], and a pointer for a setting whose absence differs from its zero.
package config

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/weir/weir/pkg/agent"
)

// Document is one YAML file that is being read.
type Document struct {
	// Name is what messages call the file.
	Name   string
	Report Report
	// Expand, if set, returns a scalar's text with its variables filled in, and the
	// folder that it starts from if it is a path and that is not the document's.
	Expand func(*Value) (text, base string)
	// Resolve returns the absolute form of a path.
	Resolve func(path, base string) string

	resolvers map[reflect.Type]func(text, base string) (any, error)
	filled    int
}

// Resolves makes each setting of type T whatever find returns for its text, even beside
// an error. That error may be the [Report] of another file.
func Resolves[T any](d *Document, find func(text, base string) (T, error)) {
	if d.resolvers == nil {
		d.resolvers = map[reflect.Type]func(text, base string) (any, error){}
	}
	d.resolvers[reflect.TypeFor[T]()] = func(text, base string) (any, error) { return find(text, base) }
}

// Map is a setting of keys and values, in the order in which they were written. In a
// mistake, an entry is named by its key, as in "fields.amount.width".
type Map[T any] []Entry[T]

// Entry is one key of a [Map].
type Entry[T any] struct {
	Key   string
	Value T
}

type ordered interface{ isMap() }

func (Map[T]) isMap() {}

// Errorf reports a mistake at v.
func (d *Document) Errorf(v *Value, format string, args ...any) {
	d.Report = append(d.Report, Finding{File: d.Name, Line: v.Line, Column: v.Column, Message: fmt.Sprintf(format, args...)})
}

// Places remembers where each setting of a struct was written.
type Places struct {
	values map[string]*Value // by the names of [agent.Mistake.Setting]
	// refused holds the settings that were missing or could not be read.
	refused map[string]bool
}

// Value returns what was written for a setting, or nil.
func (p Places) Value(setting string) *Value { return p.values[setting] }

// explains reports whether a refusal of the setting, or of one round it or within it,
// is the cause of whatever else is wrong with it.
func (p Places) explains(setting string) bool {
	for refused := range p.refused {
		if strings.HasPrefix(setting+".", refused+".") || strings.HasPrefix(refused, setting+".") {
			return true
		}
	}
	return false
}

// closest returns the setting or, if it was left out, the nearest one round it.
func (p Places) closest(setting string, head *Value) *Value {
	for ; setting != ""; setting = setting[:max(strings.LastIndexByte(setting, '.'), 0)] {
		if v := p.values[setting]; v != nil {
			return v
		}
	}
	return head
}

// Place reports a mistake that the owner of some settings found in them.
func (d *Document) Place(owner string, head *Value, places Places, m agent.Mistake) {
	if m.File != "" {
		d.Report = append(d.Report, Finding{File: m.File, Line: m.Line, Column: m.Column, Message: m.Message})
		return
	}
	if places.explains(m.Setting) {
		return
	}
	spot := *places.closest(m.Setting, head)
	if m.Line <= 1 && m.Column > 0 && !strings.Contains(spot.Text, "\n") {
		spot.Column += m.Column - 1
	}
	d.Errorf(&spot, "%s", owned(owner, m.Message))
}

// Mistakes takes apart an error that may join several, at any depth.
func Mistakes(err error) []agent.Mistake {
	if joined, isJoined := err.(interface{ Unwrap() []error }); isJoined {
		var all []agent.Mistake
		for _, part := range joined.Unwrap() {
			all = append(all, Mistakes(part)...)
		}
		return all
	}
	if placed, isPlaced := errors.AsType[*agent.Mistake](err); isPlaced {
		return []agent.Mistake{*placed}
	} else if err != nil {
		return []agent.Mistake{{Message: err.Error()}}
	}
	return nil
}

func owned(owner, message string) string {
	if owner == "" {
		return message
	}
	return owner + ": " + message
}

// Var is the value of a variable.
type Var struct {
	Value string `json:"value"`
	// Base is the folder that a relative path starts from. If it is empty, that is
	// the workflow's.
	Base string `json:"base,omitempty"`
	// Inherited means that it comes from an earlier run, so the workflow may have dropped it.
	Inherited bool `json:"-"`
}

// Equal reports whether two have the same value and base, wherever they come from.
func (v Var) Equal(other Var) bool { return v.Value == other.Value && v.Base == other.Base }
