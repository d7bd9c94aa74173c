package jsonl

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/lines"
	"github.com/weir/weir/internal/format/records"
	"github.com/weir/weir/pkg/udr"
)

// maxKey is how much of a key is kept to compare it with the path.
const maxKey = 1024

// document finds the elements of one array in a document of any size. Of all else it
// checks only that brackets and quotes pair up.
type document struct {
	records.ByteCursor
	path []string
	walk walk
	// alone means that the stream is one element.
	alone bool
}

// walk is the stored form of a document: all that is needed to go on after any byte.
type walk struct {
	nesting
	// Matched is how many of the open objects are at a key of the path.
	Matched int `json:"matched,omitempty"`
	// Key is the string that is being read, or the last that was, in an object on the path.
	Key []byte `json:"key,omitempty"`
	// Last is the last sign within the array: its bracket, a comma or, for an element, }.
	Last byte `json:"last,omitempty"`
	// Found means that the latest document has the array.
	Found bool `json:"found,omitempty"`
}

// nesting follows brackets and strings.
type nesting struct {
	// Closers has the bracket that will close each open object and list.
	Closers  []byte `json:"closers,omitempty"`
	InString bool   `json:"in_string,omitempty"`
	Escaped  bool   `json:"escaped,omitempty"`
}

func (n *nesting) step(c byte) error {
	switch {
	case n.InString && c < ' ':
		return errors.New("a string is not closed, or holds a control character")
	case n.InString:
		n.InString, n.Escaped = n.Escaped || c != '"', !n.Escaped && c == '\\'
	case c == '"':
		n.InString = true
	case c == '{' || c == '[':
		if len(n.Closers) == maxDepth {
			return errTooDeep
		}
		n.Closers = append(n.Closers, c+'}'-'{') // as far as ] is from [
	case c == '}' || c == ']':
		if len(n.Closers) == 0 || n.Closers[len(n.Closers)-1] != c {
			return fmt.Errorf("a %c closes nothing that is open", c)
		}
		n.Closers = n.Closers[:len(n.Closers)-1]
	}
	return nil
}

func openDocument(in records.Input, path []string) (*document, error) {
	d := &document{ByteCursor: records.ByteCursor{In: in.Stream, HasLines: true}, path: path}
	if err := format.RestoreState(in.Resume, &d.walk); err != nil || !in.Alone {
		return d, err
	}
	d.walk = walk{nesting: nesting{Closers: []byte("]")}, Last: '['}
	d.path, d.alone = nil, true
	return d, nil
}

func (d *document) Resume() []byte { return format.SaveState(d.walk) }

func (d *document) Accept(decoded *udr.Record) *udr.Record {
	defer d.passedElement()
	return d.ByteCursor.Accept(decoded)
}

func (d *document) Refuse(cause error) error {
	defer d.passedElement()
	return d.ByteCursor.Refuse(cause)
}

func (d *document) passedElement() {
	d.walk.Last = '}'
	format.ExpectMore(d.In)
}

// next returns the next element, which starts the window.
func (d *document) next() (string, error) {
	for {
		if err := d.Need(1); err != nil {
			return "", d.checkEnd(err)
		}
		window := d.In.Window()
		for i := range len(window) {
			atElement, err := d.pass(window[i])
			if err != nil || atElement {
				d.In.Advance(i)
				if err != nil {
					return "", d.Fail(fmt.Errorf("%w, at %s", err, format.Quote(window[i:])))
				}
				return d.element()
			}
		}
		d.In.Advance(len(window))
	}
}

func (d *document) checkEnd(cause error) error {
	w := &d.walk
	if len(w.Closers) > 0 || !w.Found {
		format.ExpectMore(d.In)
	}
	switch {
	case d.alone || !errors.Is(cause, io.EOF) || !records.AtEnd(d.In):
		return cause
	case len(w.Closers) > 0 || w.InString:
		return d.Fail(errors.New("the document does not end; it may have been cut short"))
	case !w.Found:
		return d.Fail(d.noArray())
	}
	return cause
}

func (d *document) noArray() error {
	if len(d.path) == 0 {
		return errors.New("the document is no array; name the keys that lead to one in each")
	}
	return fmt.Errorf("the document has no array at %s; check each", strings.Join(d.path, "."))
}

// pass moves over a byte, unless an element starts with it.
func (d *document) pass(c byte) (atElement bool, err error) {
	w := &d.walk
	if w.Last != 0 {
		return w.passInArray(c)
	}
	depth := len(w.Closers)
	if depth == 0 && (c == '{' || c == '[') {
		w.Found = false // documents may follow each other, and each needs its array
	}
	switch onPath := depth == w.Matched+1 && depth <= len(d.path) && w.Closers[depth-1] == '}'; {
	case w.InString:
		if onPath && len(w.Key) < maxKey {
			w.Key = append(w.Key, c)
		}
	case c == '"':
		w.Key = w.Key[:0]
	case c == ':' && onPath:
		if key, _ := unescape(strings.TrimSuffix(string(w.Key), `"`)); key == d.path[depth-1] {
			w.Matched++
		}
	case c == '[' && depth == w.Matched && depth == len(d.path):
		w.Last, w.Found = c, true
	case depth == 1 && c == w.Closers[0] && !w.Found:
		return false, d.noArray()
	case (c == ',' || c == '}') && depth == w.Matched && depth > 0:
		w.Matched--
	case depth == 0 && !isSpace(c) && c != 0 && c != '{' && c != '[' && strings.IndexByte(lines.ByteOrderMark, c) < 0:
		return false, errors.New("expected a JSON document")
	}
	return false, w.step(c)
}

func (w *walk) passInArray(c byte) (atElement bool, err error) {
	switch {
	case isSpace(c):
	case c == ']' && w.Last != ',':
		w.Last = 0
		return false, w.step(c)
	case w.Last == '}' && c == ',':
		w.Last = c
	case w.Last == '}':
		return false, errors.New(`expected "," or "]" after a record`)
	case c == ',' || c == ']' || c == '}':
		return false, errors.New("expected a record")
	default:
		return true, nil
	}
	return false, nil
}

// element finds the end of the value that starts the window.
func (d *document) element() (string, error) {
	var room [maxDepth]byte
	within := nesting{Closers: room[:0]}
	for d.Size = 0; d.Size <= lines.MaxRecord; {
		window := d.In.Window()
		for ; d.Size < min(len(window), lines.MaxRecord+1); d.Size++ {
			c := window[d.Size]
			if d.Size > 0 && len(within.Closers) == 0 && !within.InString && (c == ',' || c == ']' || isSpace(c) || window[0] == '{') {
				return window[:d.Size], nil
			}
			if err := within.step(c); err != nil {
				return "", d.Fail(fmt.Errorf("%w, in %s", err, format.Quote(window[:d.Size+1])))
			}
		}
		if d.alone && errors.Is(d.In.Fill(), io.EOF) {
			return window, nil
		}
		if err := d.Need(d.Size + 1); err != nil && d.Size <= lines.MaxRecord {
			return "", err
		}
	}
	return "", d.Fail(fmt.Errorf("the record is longer than the limit of %d MiB", lines.MaxRecord>>20))
}

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\r' || c == '\t' }
