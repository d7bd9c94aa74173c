package config

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/invopop/jsonschema"

	"github.com/weir/weir/pkg/agent"
)

// Describe returns the JSON Schema of the YAML that fills the struct which target points
// to. It adds each struct within that to definitions, since one may hold itself.
func Describe(target any, definitions jsonschema.Definitions) *jsonschema.Schema {
	return describeStruct(reflect.TypeOf(target).Elem(), definitions)
}

// Shorthand returns the setting of a struct that a value alone sets, or "".
func Shorthand(target any) string {
	for _, field := range settingsOf(reflect.ValueOf(target).Elem()) {
		if field.tags.Get("shorthand") == "true" {
			return field.name
		}
	}
	return ""
}

func describeStruct(t reflect.Type, definitions jsonschema.Definitions) *jsonschema.Schema {
	object := &jsonschema.Schema{Type: "object", Properties: jsonschema.NewProperties(), AdditionalProperties: jsonschema.FalseSchema}
	whole := object
	for _, field := range settingsOf(reflect.New(t).Elem()) {
		property := describe(field.target.Type(), field.tags, definitions)
		property.Description = field.tags.Get("doc")
		if text, has := field.tags.Lookup("default"); has && (field.target.Kind() == reflect.String || !json.Valid([]byte(text))) {
			property.Default = text
		} else if has {
			property.Default = json.RawMessage(text)
		}
		object.Properties.Set(field.name, property)
		if field.tags.Get("required") == "true" {
			object.Required = append(object.Required, field.name)
		}
		if field.tags.Get("shorthand") == "true" {
			whole = anyOf(property, object)
		}
	}
	return whole
}

func describe(t reflect.Type, tags reflect.StructTag, definitions jsonschema.Definitions) *jsonschema.Schema {
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		return describe(t.Elem(), tags, definitions)
	case kind == reflect.Struct:
		if _, begun := definitions[t.String()]; !begun && isResolved(t) {
			definitions[t.String()] = &jsonschema.Schema{Type: "string"}
		} else if !begun {
			definitions[t.String()] = nil
			definitions[t.String()] = describeStruct(t, definitions)
		}
		return &jsonschema.Schema{Ref: "#/$defs/" + t.String()}
	case t.Implements(reflect.TypeFor[ordered]()):
		value, _ := t.Elem().FieldByName("Value")
		return &jsonschema.Schema{Type: "object", AdditionalProperties: describe(value.Type, tags, definitions)}
	case kind == reflect.Slice:
		item := describe(t.Elem(), tags, definitions)
		return anyOf(item, &jsonschema.Schema{Type: "array", Items: item})
	case t == reflect.TypeFor[time.Duration]():
		return &jsonschema.Schema{Type: "string"}
	case kind == reflect.Bool:
		return &jsonschema.Schema{Type: "boolean"}
	case kind != reflect.String:
		return &jsonschema.Schema{Type: "integer"}
	}
	choice := new(jsonschema.Schema)
	for value := range strings.FieldsFuncSeq(tags.Get("enum"), func(c rune) bool { return c == ',' }) {
		choice.Enum = append(choice.Enum, value)
	}
	if choice.Enum == nil { // any scalar is taken as it is written
		choice.Extras = map[string]any{"type": []string{"string", "number", "boolean"}}
	}
	return choice
}

func anyOf(choices ...*jsonschema.Schema) *jsonschema.Schema {
	return &jsonschema.Schema{AnyOf: choices}
}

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
