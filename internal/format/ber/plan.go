package ber

import (
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// valueField holds a record's value if that has no fields of its own.
const valueField = "value"

// plan is a compiled definition. Readers and encoders share it.
type plan struct {
	record *node
	// typ has the fields of record, then those that are carried, and then those of summary.
	typ          *udr.Type
	carriedNames []string
	envelope     *envelope // nil if the file's values are the records
	summary      *summary  // nil likewise

	fileHeaderSize int
	frame          *Frame
	ts32297        bool
	producer       *Producer
	filler         string
}

func (p *plan) setFraming(d *Definition) error {
	var mistakes []error
	refuse := func(setting, format string, args ...any) {
		mistakes = append(mistakes, agent.Mistakef(setting, format, args...))
	}
	p.fileHeaderSize, p.frame = d.FileHeader, d.Frame
	switch {
	case d.FileHeader < 0 || d.FileHeader > maxHeaderSize:
		refuse("file_header", "a file's header has 0 to %d bytes, not %d", maxHeaderSize, d.FileHeader)
	case d.Framing == "":
	case d.Framing != "ts32297":
		refuse("framing", "the only framing with a name is ts32297, not %q; describe another with file_header and frame", d.Framing)
	case d.Frame != nil || d.FileHeader != 0:
		refuse("framing", "ts32297 has its own headers; remove file_header and frame")
	default:
		p.frame, p.ts32297 = &cdrFrame, true
	}
	p.producer = d.Producer
	if p.producer != nil {
		mistakes = append(mistakes, p.producer.check())
		if d.Framing == "" {
			refuse("producer", "producer needs framing: ts32297")
		}
	}
	if p.frame != nil {
		mistakes = append(mistakes, p.frame.check())
		if d.Each != "" {
			refuse("each", "a frame holds one record, not a list of them; remove each")
		}
	}
	for i, digits := range d.Filler {
		filler, err := hex.DecodeString(strings.TrimPrefix(digits, "0x"))
		if err != nil || len(filler) != 1 {
			refuse(fmt.Sprint("filler.", i), "a filler is one byte in hex, such as FF or 00, not %q", digits)
		}
		p.filler += string(filler)
	}
	return errors.Join(mistakes...)
}

func (p *plan) setRecords(d *Definition, top *node, c *compiler) error {
	var mistakes []error
	for _, filler := range []byte(p.filler) {
		if top.mayStartWith(filler) {
			mistakes = append(mistakes, agent.Mistakef("filler", "%02X cannot be filler, since %s can start with it", filler, top.name))
		}
	}
	p.record = top
	var carried []udr.Field
	switch {
	case d.Each != "":
		var err error
		p.envelope, err = d.markEnvelope(top)
		if err != nil {
			return errors.Join(append(mistakes, err)...)
		}
		p.record = p.envelope.list.node.inner
		for i, entry := range d.Carry {
			carried = append(carried, udr.Field{Name: entry.Key, Type: p.envelope.carried[i].node.typ, Optional: true})
			p.carriedNames = append(p.carriedNames, entry.Key)
		}
		own, _ := d.markEnvelope(top) // as above
		p.summary, err = newSummary(d, own)
		mistakes = append(mistakes, err)
		carried = append(carried, p.summary.fields...)
	case d.hasSummary():
		mistakes = append(mistakes, agent.Mistakef("", "sequence, written, sums, earliest and latest need each, the list that they describe"))
	case d.Count != "":
		mistakes = append(mistakes, agent.Mistakef("count", "count needs each, the list that it counts"))
	case len(d.Carry) > 0:
		mistakes = append(mistakes, agent.Mistakef("carry", "carry needs each, the list that it carries values into"))
	}
	return errors.Join(append(mistakes, inSetting("carry", p.setType(carried, c)))...)
}

func (d *Definition) markEnvelope(top *node) (*envelope, error) {
	e := newEnvelope(top)
	if err := e.setList(d.Each); err != nil {
		return nil, inSetting("each", err)
	}
	var mistakes []error
	if d.Count != "" {
		mistakes = append(mistakes, inSetting("count", e.setCount(d.Count)))
	}
	for _, entry := range d.Carry {
		mistakes = append(mistakes, inSetting("carry."+entry.Key, e.carry(entry.Value)))
	}
	return e, errors.Join(mistakes...)
}

func (p *plan) setType(carried []udr.Field, c *compiler) (err error) {
	switch own := p.record.typ; {
	case own.Kind() != udr.KindRecord:
		p.typ, err = udr.RecordType(c.typeName(p.record.name), slices.Concat([]udr.Field{{Name: valueField, Type: own}}, carried)...)
	case len(carried) > 0:
		name := own.String()
		if slices.ContainsFunc(carried, func(f udr.Field) bool { return holds(f.Type, own) }) {
			name = c.typeName(name)
		}
		p.typ, err = udr.RecordType(name, slices.Concat(own.Fields(), carried)...)
	default:
		p.typ = own
	}
	return err
}

// holds reports whether part is t or lies within it.
func holds(t, part *udr.Type) bool {
	if t.Elem() != nil {
		return holds(t.Elem(), part)
	}
	return t == part || slices.ContainsFunc(t.Fields(), func(f udr.Field) bool { return holds(f.Type, part) })
}
