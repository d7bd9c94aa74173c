package testcase

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"

	"github.com/quagmt/udecimal"
)

// object is one JSON object of a file.
type object struct {
	line int
	text string
	// fields holds each single value by its dotted name.
	fields map[string]leaf
}

// leaf is a value as it is written, and in a form that all its notations share.
type leaf struct{ written, meaning string }

// parseObjects takes any white space round and within the objects.
func parseObjects(path string, content []byte) (objects []object, _ error) {
	content = bytes.TrimPrefix(content, []byte("\uFEFF"))
	decoder := json.NewDecoder(bytes.NewReader(content))
	decoder.UseNumber()
	for line, counted := 1, 0; ; {
		start := len(content) - len(bytes.TrimLeft(content[decoder.InputOffset():], " \t\r\n"))
		line = line + bytes.Count(content[counted:start], []byte("\n"))
		counted = start
		var value any
		if err := decoder.Decode(&value); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, fmt.Errorf("%s:%d: expected a JSON object: %w", path, line, err)
		}
		members, isObject := value.(map[string]any)
		if !isObject {
			return nil, fmt.Errorf("%s:%d: expected a JSON object, between { and }", path, line)
		}
		var text bytes.Buffer
		_ = json.Compact(&text, content[start:decoder.InputOffset()]) // it has just been read
		o := object{line: line, text: text.String(), fields: map[string]leaf{}}
		o.addMembers("", members)
		objects = append(objects, o)
	}
}

func (o object) addMembers(prefix string, members map[string]any) {
	for name, value := range members {
		o.add(prefix+name, value)
	}
}

// add takes null for an absent field.
func (o object) add(name string, value any) {
	switch value := value.(type) {
	case map[string]any:
		o.addMembers(name+".", value)
		if len(value) == 0 {
			o.fields[name] = leaf{"{}", "{}"}
		}
	case []any:
		for i, item := range value {
			o.add(name+"."+strconv.Itoa(i), item)
		}
		if len(value) == 0 {
			o.fields[name] = leaf{"[]", "[]"}
		}
	case json.Number:
		o.fields[name] = leaf{value.String(), value.String()}
		if exact, err := udecimal.Parse(value.String()); err == nil {
			o.fields[name] = leaf{value.String(), exact.String()}
		}
	case string, bool:
		text := fmt.Sprintf("%#v", value)
		o.fields[name] = leaf{text, text}
	}
}

// meaning is the same for objects that differ only in how they are written.
func (o object) meaning() string {
	var text []byte
	for _, name := range slices.Sorted(maps.Keys(o.fields)) {
		text = fmt.Appendf(text, "%q:%s,", name, o.fields[name].meaning)
	}
	return string(text)
}
