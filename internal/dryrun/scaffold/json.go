package scaffold

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/format/scalar"
	"github.com/weir/weir/pkg/udr"
)

func draftJSON(sample []byte, cut bool) (Draft, error) {
	decoder, root := json.NewDecoder(bytes.NewReader(sample)), new(field)
	decoder.UseNumber()
	var err error
	values := 0
	for ; err == nil && decoder.More(); values++ {
		_, err = addJSON(root, decoder, 0)
	}
	if err != nil && (!cut || !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF)) {
		return Draft{}, fmt.Errorf("line %d: %w", 1+bytes.Count(sample[:decoder.InputOffset()], []byte("\n")), err)
	}
	head := "kind: json\n"
	if path, array := largestArray(root); values == 1 && array != nil {
		head = head + fmt.Sprintf("each: %s\n", quote(cmp.Or(strings.Join(path, "."), ".")))
		root = array
	} else if root.isList || len(root.fields) == 0 || values == 1 && bytes.Contains(sample, []byte("\n")) {
		return Draft{}, errors.New("expected an object on each line, or a document with an array of objects")
	}
	return draft(head+recordsHead, root, "key", recordsIndent), nil
}

// addJSON takes the next value, and reports whether it says anything.
func addJSON(f *field, decoder *json.Decoder, depth int) (present bool, err error) {
	if depth > config.MaxNesting {
		return false, config.ErrTooDeep
	}
	token, err := decoder.Token()
	switch token := token.(type) {
	case nil:
		return false, err
	case json.Delim:
		return true, addMembers(f, decoder, token == '[', depth+1)
	case json.Number:
		f.values.addLiteral(token.String())
	case string:
		if token == "" {
			return false, nil
		}
		f.values.add(token)
	default:
		f.values.add(fmt.Sprint(token))
	}
	return true, nil
}

func addMembers(f *field, decoder *json.Decoder, isList bool, depth int) error {
	f.isList = f.isList || isList
	for decoder.More() {
		member := f
		if !isList {
			key, err := decoder.Token()
			if err != nil {
				return err
			}
			member = f.child(fmt.Sprint(key))
		}
		present, err := addJSON(member, decoder, depth)
		if err != nil {
			return err
		}
		if present && !isList {
			member.present++
		}
	}
	_, err := decoder.Token()
	if err == nil && !isList {
		f.objects++
	}
	return err
}

// addLiteral is add for a JSON number. Unless it may be an identifier, it stays a number.
func (g *guess) addLiteral(text string) {
	g.add(text)
	if g.possible&isDigits != 0 && g.possible&isInt != 0 {
		return
	}
	order := []*udr.Type{nil, udr.IntType, udr.DecimalType, udr.FloatType}
	if t := scalar.LiteralType(text); slices.Index(order, t) > slices.Index(order, g.literal) {
		g.literal = t
	}
}

// largestArray returns the list with the most objects, among those that no other list holds.
func largestArray(f *field) (path []string, array *field) {
	if f.isList {
		if len(f.fields) > 0 {
			array = f
		}
		return nil, array
	}
	for _, within := range f.fields {
		if rest, found := largestArray(within); found != nil && (array == nil || found.objects > array.objects) {
			path, array = append([]string{within.source}, rest...), found
		}
	}
	return path, array
}
