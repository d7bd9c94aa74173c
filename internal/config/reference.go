package config

import (
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/pkg/agent"
)

// Explanation is what a reference says of one setting.
type Explanation struct {
	// Name is dotted, for a setting within another.
	Name, Type, Default, Doc string
	Required, Shorthand      bool
}

// Explain returns the settings of the struct that target points to, each before those within it.
func Explain(target any) []Explanation { return explain("", reflect.TypeOf(target).Elem(), nil) }

func explain(prefix string, t reflect.Type, outer []reflect.Type) (all []Explanation) {
	for _, field := range settingsOf(reflect.New(t).Elem()) {
		words, within := typeInWords(field.target.Type(), field.tags)
		all = append(all, Explanation{
			Name: prefix + field.name, Type: words, Default: field.tags.Get("default"), Doc: field.tags.Get("doc"),
			Required: field.tags.Get("required") == "true", Shorthand: field.tags.Get("shorthand") == "true",
		})
		if within != nil && !slices.Contains(outer, within) {
			all = append(all, explain(prefix+field.name+".", within, append(outer, within))...)
		}
	}
	return all
}

// typeInWords also returns the struct of settings that t holds, if there is one.
func typeInWords(t reflect.Type, tags reflect.StructTag) (words string, within reflect.Type) {
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		return typeInWords(t.Elem(), tags)
	case isResolved(t):
		return strings.ToLower(t.Name()), nil
	case kind == reflect.Struct:
		return "settings", t
	case t.Implements(reflect.TypeFor[ordered]()):
		value, _ := t.Elem().FieldByName("Value")
		words, within = typeInWords(value.Type, tags)
		return "map of " + words, within
	case kind == reflect.Slice:
		words, within = typeInWords(t.Elem(), tags)
		return "list of " + words, within
	case tags.Get("enum") != "":
		return strings.ReplaceAll(tags.Get("enum"), ",", ", "), nil
	case t == reflect.TypeFor[agent.Path]():
		return "path", nil
	case t == reflect.TypeFor[time.Duration]():
		return "duration", nil
	case kind == reflect.String, kind == reflect.Bool:
		return kind.String(), nil
	}
	return "int", nil
}

// isResolved tells a struct that is written as a name: see [Resolves].
func isResolved(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t.NumField() > 0 && len(settingsOf(reflect.New(t).Elem())) == 0
}
