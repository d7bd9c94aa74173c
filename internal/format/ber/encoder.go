package ber

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weir/weir/internal/config/suggest"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

type encoder struct {
	*plan
	records, length int64 // of the file so far
	// carried are the values of the file's first record.
	carried []udr.Value
	tally   tally
}

func (p *plan) newEncoder(t *udr.Type, options format.WriteOptions) (format.Encoder, error) {
	err := p.checkWritable(t)
	if err != nil {
		err = agent.Mistakef("format", "cannot write %s: %v", t, err)
	}
	return &encoder{plan: p}, errors.Join(err, options.RefuseAll("BER"))
}

func (p *plan) checkWritable(t *udr.Type) error {
	if p.ts32297 && p.producer == nil {
		return errors.New("the headers of TS 32.297 name a release and a node; set producer in the format file")
	}
	added := p.carriedNames
	if p.envelope != nil {
		if err := p.summary.checkWritable(); err != nil {
			return err
		}
		for _, field := range p.summary.fields {
			if at, found := t.Index(field.Name); !found || t.Fields()[at].Type != field.Type {
				return fmt.Errorf("the trailer needs a field %s of the type %s", field.Name, field.Type)
			}
			added = append(slices.Clip(added), field.Name)
		}
		for i, name := range p.carriedNames {
			if at, found := t.Index(name); found {
				if err := checkFit(p.envelope.carried[i].node, t.Fields()[at].Type); err != nil {
					return within(name, err)
				}
			}
		}
	}
	if n := p.record.unwrapped(); n.layout != nil {
		return checkFields(n, t, added)
	}
	boxed := &node{name: p.typ.String(), typ: p.typ, layout: &layout{members: []member{{name: valueField, node: p.record, required: true}}}}
	return checkFields(boxed, t, added)
}

// Begin writes zeros for a vendor's header, whose meaning is not known.
func (e *encoder) Begin(dst []byte) ([]byte, error) {
	out := append(dst, make([]byte, e.fileHeaderSize)...)
	if e.ts32297 {
		out = e.producer.appendFileHeader(dst, time.Now().UTC())
	}
	e.records = 0
	e.length = int64(len(out) - len(dst))
	e.carried = nil
	if e.summary != nil {
		e.tally = tally{written: time.Now().Truncate(time.Second), sums: make([]int64, len(e.summary.sums))}
	}
	return out, nil
}

func (e *encoder) HasBlanks() bool { return e.ts32297 || e.summary != nil && e.summary.sequence != nil }

func (e *encoder) Blanks() []format.Blank {
	if e.ts32297 {
		return fileBlanks(e.length, e.records)
	}
	blank := e.summary.blank(e.tally)
	blank.Offset += int64(e.fileHeaderSize)
	return []format.Blank{blank}
}

func (e *encoder) Append(dst []byte, r *udr.Record) ([]byte, error) {
	var err error
	after := e.tally
	if e.summary != nil {
		if after, err = e.summary.with(e.tally, r); err != nil {
			return dst, err
		}
	}
	out, err := e.appendOpening(dst, r, &after)
	if err == nil {
		out, err = e.appendRecord(out, r)
	}
	length := e.length + int64(len(out)-len(dst))
	if err == nil && e.ts32297 && length > maxFileLength {
		err = errors.New("a file of TS 32.297 holds less than 4 GiB")
	}
	if err != nil {
		return dst, err
	}
	e.records, e.length = e.records+1, length
	e.tally = after
	return out, nil
}

// appendOpening writes what comes before the list, with the values of the first record.
func (e *encoder) appendOpening(dst []byte, r *udr.Record, t *tally) ([]byte, error) {
	if e.envelope == nil {
		return dst, nil
	}
	if e.records > 0 {
		for i, name := range e.carriedNames {
			if !fieldOf(r, name).Equal(e.carried[i]) {
				return dst, fmt.Errorf("%s differs from that of the file's first record, and a file has only one", name)
			}
		}
		return dst, nil
	}
	e.carried = e.carried[:0]
	for _, name := range e.carriedNames {
		e.carried = append(e.carried, fieldOf(r, name).Clone())
	}
	opening, err := e.summary.open(e.carried, t)
	return append(dst, opening...), err
}

func (e *encoder) appendRecord(dst []byte, r *udr.Record) ([]byte, error) {
	start, v := len(dst), udr.RecordValue(r)
	if e.record.typ.Kind() != udr.KindRecord {
		v = fieldOf(r, valueField)
		if v.IsAbsent() {
			return dst, fmt.Errorf("%s is absent", valueField)
		}
	}
	if e.ts32297 {
		dst = e.producer.appendRecordHeader(dst)
	} else if e.frame != nil {
		dst = append(dst, make([]byte, e.frame.Size)...)
	}
	header := len(dst) - start
	dst, err := appendValue(dst, e.record, v)
	switch {
	case err == nil && len(dst)-start > maxRecordSize:
		err = fmt.Errorf("the record is longer than the limit of %d MiB", maxRecordSize>>20)
	case err == nil && e.frame != nil:
		err = e.frame.fillIn(dst[start:], header)
	}
	return dst, err
}

func (e *encoder) End(dst []byte) ([]byte, error) {
	if e.envelope == nil || e.records == 0 {
		return dst, nil
	}
	_, closing, err := e.summary.write(e.carried, e.records, e.summary.values(e.tally, "0"))
	return append(dst, closing...), err
}

// checkFit reports why values of type given cannot be written as n.
// Fields match by name, and those that may be absent or have a default may be left out.
func checkFit(n *node, given *udr.Type) error {
	n = n.unwrapped()
	switch {
	case n.layout != nil && given.Kind() == udr.KindRecord:
		return checkFields(n, given, nil)
	case n.shape == listShape && (given.Kind() == udr.KindList || given.Kind() == udr.KindTable):
		return checkFit(n.inner, given.Elem())
	}
	return checkSame(n.typ, given)
}

func checkSame(wanted, given *udr.Type) error {
	if given.Kind() != wanted.Kind() || given.String() != wanted.String() {
		return fmt.Errorf("expected %s but got %s", wanted, given)
	}
	return nil
}

// checkFields leaves the fields named in others to the caller.
func checkFields(n *node, given *udr.Type, others []string) error {
	for _, f := range given.Fields() {
		var err error
		switch i := n.index(f.Name); {
		case i >= 0:
			err = checkFit(n.members[i].node, f.Type)
		case f.Name == unknownField:
			err = checkSame(unknownType, f.Type)
		case !slices.Contains(others, f.Name):
			err = fmt.Errorf("%s has no such field%s", n.name, suggest.Hint(f.Name, append(n.typ.FieldNames(), others...)))
		}
		if err != nil {
			return within(f.Name, err)
		}
	}
	for _, m := range n.members {
		if _, found := given.Index(m.name); m.required && !found {
			return fmt.Errorf("%s has no field %s, which %s requires", given, m.name, n.name)
		}
	}
	return nil
}
