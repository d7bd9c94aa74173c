package testcase

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"

	"github.com/quagmt/udecimal"
)

const (
	// maxDifferences is the most that are shown for one file.
	maxDifferences = 20
	// maxCandidates is how many objects are searched for the one that was meant.
	maxCandidates = 200
)

// compareObjects minds no order. What is left once the equal ones are gone is paired by
// likeness, so that one record too many does not make all after it look wrong.
func compareObjects(path string, want, got []object) (differences []string) {
	want, got = without(want, got), without(got, want)
	alone := len(want) == 1 && len(got) == 1
	for len(want)+len(got) > 0 {
		switch i := likeliest(want, got); {
		case len(differences) >= maxDifferences:
			return append(differences, fmt.Sprintf("%s: and up to %d more records differ", path, len(want)+len(got)))
		case len(want) == 0:
			differences = append(differences, fmt.Sprintf("%s: not expected: %s", path, got[0].text))
			got = got[1:]
		case i < 0 && !alone:
			differences = append(differences, fmt.Sprintf("%s:%d: missing: %s", path, want[0].line, want[0].text))
			want = want[1:]
		default:
			i = max(i, 0)
			for _, name := range differingFields(want[0], got[i]) {
				differences = append(differences, fmt.Sprintf("%s:%d: %s: expected %s but got %s", path, want[0].line, name,
					cmp.Or(want[0].fields[name].written, "nothing"), cmp.Or(got[i].fields[name].written, "nothing")))
			}
			want, got = want[1:], slices.Delete(got, i, i+1)
		}
	}
	return differences
}

// without returns the objects that are left when each of others has taken one equal to it.
func without(objects, others []object) (left []object) {
	spare := map[string]int{}
	for _, o := range others {
		spare[o.meaning()]++
	}
	for _, o := range objects {
		meaning := o.meaning()
		spare[meaning]--
		if spare[meaning] < 0 {
			left = append(left, o)
		}
	}
	return left
}

// likeliest returns which of got is most like the first of want, or -1 if none shares half of its fields.
func likeliest(want, got []object) int {
	best, fewest := -1, 0
	for i := 0; len(want) > 0 && i < min(len(got), maxCandidates); i++ {
		if n := len(differingFields(want[0], got[i])); n <= len(want[0].fields)/2 && (best < 0 || n < fewest) {
			best, fewest = i, n
		}
	}
	return best
}

func differingFields(a, b object) []string {
	all := maps.Clone(a.fields)
	maps.Copy(all, b.fields)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(name string) bool { return a.fields[name].meaning == b.fields[name].meaning })
}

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
