package xml

import (
	"bytes"
	stdxml "encoding/xml"
	"errors"
	"fmt"
	"slices"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/xmlpush"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// defaultRoot holds the records of a format that names no parent.
var defaultRoot = xmlpush.Name{Local: "records"}

type encoder struct {
	writer
	parents []*template
	record  *template
	// open has, for each parent that is open, its start tag and carried children.
	open [][]byte
}

func (p *plan) newEncoder(t *udr.Type, options format.WriteOptions) (format.Encoder, error) {
	parsers, err := p.parsers(format.ReadOptions{})
	e := &encoder{writer: writer{parsers: parsers}}
	if err == nil {
		err = e.bind(p, t)
	}
	if err != nil {
		err = agent.Mistakef("format", "cannot write %s: %v", t, err)
	}
	return e, errors.Join(err, options.RefuseColumns("XML"), refuseIfSet("no_header", options.NoHeader))
}

func (e *encoder) bind(p *plan, given *udr.Type) error {
	path := p.record
	if len(path) == 1 {
		path = xmlpush.Path{defaultRoot, path[0]}
	}
	for _, name := range path {
		if err := checkWritable(name); err != nil {
			return err
		}
		e.parents = append(e.parents, &template{name: name})
	}
	e.parents, e.record = e.parents[:len(path)-1], e.parents[len(path)-1]
	return bind(p.shape, given, func(f *field) (*template, error) {
		if f.from == nil {
			return e.record, nil
		}
		for _, parent := range slices.Backward(e.parents) {
			if parent.name.Local == f.from.Local {
				return parent, nil
			}
		}
		return nil, fmt.Errorf("it is carried from %s, so record must name that among the parents", f.from)
	})
}

func (e *encoder) Begin(dst []byte) ([]byte, error) {
	e.open = nil
	return append(dst, stdxml.Header...), nil
}

// Append starts new parents from the outermost one whose carried fields have changed.
func (e *encoder) Append(dst []byte, r *udr.Record) ([]byte, error) {
	v, space := udr.RecordValue(r), ""
	openings := make([][]byte, len(e.parents))
	same := 0
	for i, parent := range e.parents {
		var err error
		if openings[i], _, err = e.appendOpening(nil, parent, v, &space); err != nil {
			return dst, err
		}
		if same == i && i < len(e.open) && bytes.Equal(openings[i], e.open[i]) {
			same++
		}
	}
	if same == 0 && e.open != nil {
		return dst, fmt.Errorf("what is carried from %s differs from the file's first record, and a file has only one root", e.parents[0].name)
	}
	out := e.appendClosings(dst, same)
	for _, opening := range openings[same:] {
		out = append(append(out, opening...), '\n')
	}
	out, _, err := e.appendOpening(out, e.record, v, &space)
	if err != nil {
		return dst, err
	}
	e.open = openings
	return append(appendEndTag(out, e.record), '\n'), nil
}

// appendClosings ends the parents that are open, but for the outermost kept.
func (e *encoder) appendClosings(dst []byte, kept int) []byte {
	for _, parent := range slices.Backward(e.parents[kept:len(e.open)]) {
		dst = append(appendEndTag(dst, parent), '\n')
	}
	return dst
}

func (e *encoder) End(dst []byte) ([]byte, error) {
	if e.open == nil {
		return fmt.Appendf(dst, "<%s/>\n", e.parents[0].name), nil
	}
	return e.appendClosings(dst, 0), nil
}
