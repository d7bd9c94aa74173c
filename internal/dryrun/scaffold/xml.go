package scaffold

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding/ianaindex"

	"github.com/weir/weir/internal/config"
)

// ownText is the path of an element's own text.
const ownText = "."

func draftXML(sample []byte, cut bool) (Draft, error) {
	decoder := xml.NewDecoder(bytes.NewReader(sample))
	document := new(field)
	decoder.CharsetReader = func(name string, input io.Reader) (io.Reader, error) {
		encoding, err := ianaindex.IANA.Encoding(name)
		if encoding == nil {
			return nil, errors.Join(errors.New("unknown encoding"), err)
		}
		return encoding.NewDecoder().Reader(input), nil
	}
	// A sample that was cut ends in a syntax error.
	if err := addElement(document, decoder, nil, 0); !errors.Is(err, io.EOF) && (!cut || decoder.InputOffset() < int64(len(sample))) {
		return Draft{}, err
	}
	if len(document.fields) == 0 {
		return Draft{}, errors.New("the sample has no element")
	}
	root := document.fields[0]
	root.simplify()
	path, record := largestArray(root)
	if record == nil {
		record = root
	}
	if len(record.fields) == 0 || record.holdsOnlyText() {
		return Draft{}, fmt.Errorf("the element %s has no attributes or children", record.source)
	}
	head := fmt.Sprintf("kind: xml\nrecord: %s\n\n", quote(strings.Join(slices.Insert(path, 0, root.source), "/")))
	return draft(head, record, "path", ""), nil
}

// addElement takes the content of an element whose start has been read.
func addElement(f *field, decoder *xml.Decoder, attributes []xml.Attr, depth int) error {
	if depth > config.MaxNesting {
		return config.ErrTooDeep
	}
	for _, attribute := range attributes {
		if attribute.Name.Space != "xmlns" && attribute.Name.Local != "xmlns" {
			f.child("@" + attribute.Name.Local).addText(attribute.Value)
		}
	}
	var text []byte
	seen := map[*field]bool{}
	for {
		token, err := decoder.Token()
		switch token := token.(type) {
		case nil:
			return err
		case xml.CharData:
			text = append(text, token...)
		case xml.EndElement:
			f.objects++
			if len(bytes.TrimSpace(text)) > 0 {
				f.child(ownText).addText(string(text))
			}
			return nil
		case xml.StartElement:
			child := f.child(token.Name.Local)
			child.isList = child.isList || seen[child]
			if !seen[child] {
				child.present++
			}
			seen[child] = true
			if err := addElement(child, decoder, token.Attr, depth+1); err != nil {
				return err
			}
		}
	}
}

func (f *field) addText(text string) {
	text = strings.TrimSpace(text)
	if text != "" {
		f.values.add(text)
		f.present++
	}
}

func (f *field) holdsOnlyText() bool { return len(f.fields) == 1 && f.fields[0].source == ownText }

// simplify makes a single value of each element that holds nothing but text.
func (f *field) simplify() {
	for _, within := range f.fields {
		within.simplify()
		if within.holdsOnlyText() {
			text := within.fields[0]
			within.values = text.values
			within.fields = nil
			within.present = within.present - (within.objects - text.present)
			within.objects = 0
		} else if len(within.fields) == 0 && within.objects > 0 {
			within.present, within.objects = 0, 0
		}
	}
}
