package post

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/weir/weir/internal/config/suggest"
	"github.com/weir/weir/internal/format/jsonl"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// mapping says what the receiver gets of a record, and under which keys.
type mapping []member

type member struct {
	// key has a name for each level of nesting.
	key []string
	// value returns nil for what is left out. tree is the message's record, as decoded JSON.
	value func(m agent.Message, tree object) any
}

type object = map[string]any

var unixTime = regexp.MustCompile(`^unix\((.*)\)$`)

// newMapping returns nil if the workflow names no fields.
func newMapping(s Settings, input *udr.Type) (all mapping, err error) {
	if len(s.Fields) == 0 {
		return nil, nil
	}
	if s.ID != "" {
		err = all.add("id", s.ID, func(m agent.Message, _ object) any { return m.ID })
	}
	for _, constant := range s.Constants {
		value := func(agent.Message, object) any { return constant.Value }
		err = errors.Join(err, all.add("constants."+constant.Key, constant.Key, value))
	}
	for _, field := range s.Fields {
		err = errors.Join(err, all.addField(field.Key, field.Value, input, s.Body == asForm))
	}
	return all, err
}

func (all *mapping) addField(key, source string, input *udr.Type, inForm bool) error {
	setting := "fields." + key
	name := unixTime.ReplaceAllString(source, "$1")
	path, err := suggest.Setting(input, setting, name)
	if err != nil {
		return err
	}
	t := path.Field().Type
	switch {
	case name != source && t.Kind() != udr.KindTime:
		return agent.Mistakef(setting, "unix takes a time, but %s is of the type %s", name, t)
	case name != source:
		return all.add(setting, key, secondsAt(path))
	case inForm && slices.Contains([]udr.Kind{udr.KindRecord, udr.KindList, udr.KindMap, udr.KindTable}, t.Kind()):
		return agent.Mistakef(setting, "a form takes single values, but %s is of the type %s", name, t)
	}
	return all.add(setting, key, valueAt(strings.Split(name, ".")))
}

func secondsAt(path udr.Path) func(agent.Message, object) any {
	return func(m agent.Message, _ object) any {
		moment := path.Get(m.Record)
		if moment.IsAbsent() {
			return nil
		}
		return moment.Time().Unix()
	}
}

func valueAt(names []string) func(agent.Message, object) any {
	return func(_ agent.Message, tree object) any {
		var value any = tree
		for _, name := range names {
			parent, _ := value.(object) // an absent record has no fields
			value = parent[name]
		}
		return value
	}
}

func (all *mapping) add(setting, key string, value func(agent.Message, object) any) error {
	names := strings.Split(key, ".")
	if slices.Contains(names, "") {
		return agent.Mistakef(setting, "expected a key such as value or payload.value, not %q", key)
	}
	for _, other := range *all {
		shared := min(len(names), len(other.key))
		if slices.Equal(names[:shared], other.key[:shared]) {
			return agent.Mistakef(setting, "%s would overwrite %s; give each value a key of its own", key, strings.Join(other.key, "."))
		}
	}
	*all = append(*all, member{names, value})
	return nil
}

// apply calls put for each value that a message has. They are those of its JSON, in which a decimal keeps its digits.
func (all mapping) apply(m agent.Message, put func(key []string, value any)) error {
	text, err := jsonl.Append(nil, m.Record)
	if err != nil {
		return err
	}
	var tree object
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&tree); err != nil {
		return err
	}
	for _, member := range all {
		if value := member.value(m, tree); value != nil {
			put(member.key, value)
		}
	}
	return nil
}
