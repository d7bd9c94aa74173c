package records

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Writer is how a kind writes rows.
type Writer struct {
	// Append adds a row. The error names the field.
	Append func(dst []byte, r *Record, row *udr.Record, values *Values) ([]byte, error)
	// Blank returns the width and the numerals of a field that holds the sequence number.
	// The width is 0 if it varies.
	Blank func(r *Record, f *Field) format.Blank
	// Open, Between and Close stand before, between and after the rows.
	Open, Between, Close string
	// Caption stands after the header.
	Caption string
}

// DigitsBlank is the [Writer.Blank] of a kind whose fields are as wide as their text.
func DigitsBlank(_ *Record, f *Field) format.Blank {
	return format.Blank{Width: f.settings.Digits, Numerals: format.ASCIIDigits}
}

// encoder writes the records of one type of data, within the framing that they need.
type encoder struct {
	file   *File
	writer Writer
	values *Values
	data   *Record
	// parents are those of data, outermost first.
	parents  []*Record
	bindings []*binding // by record type, for those that are written
	numbered bool

	progress
	spare progress
	// start is where in dst the present call began.
	start int
}

// progress is how far a file has come.
type progress struct {
	rows, size int64
	// latest has, by record type, the header and the parents of the last record.
	latest []*udr.Record
	last   *udr.Record // which gives a trailer what it carries
	sums   tally
	blanks []format.Blank
}

func (p *progress) copyFrom(other progress) {
	other.latest = append(p.latest[:0], other.latest...)
	other.sums = append(p.sums[:0], other.sums...)
	*p = other
}

func (file *File) newEncoder(syntax Syntax, t *udr.Type, options format.WriteOptions) (format.Encoder, error) {
	e := &encoder{file: file, data: file.Main(), bindings: make([]*binding, len(file.Records))}
	for _, r := range file.Records {
		if r.Role == Data && r.Name == t.String() {
			e.data = r
		}
	}
	var writerErr, dataErr error
	e.values, _ = file.newValues(format.ReadOptions{}) // the file's own have been checked
	if e.writer, writerErr = syntax.NewWriter(options); writerErr != nil {
		return nil, writerErr
	}
	e.bindings[e.data.Number], dataErr = bind(&e.data.Group, t, anyField)
	if err := errors.Join(dataErr, e.bindFraming()); err != nil {
		return nil, err
	}
	return e, nil
}

// bindFraming gives the framing rows what the data carries from them.
func (e *encoder) bindFraming() error {
	var mistakes []error
	for _, r := range e.file.Records {
		switch {
		case r.Role == Data && e.data.descendsFrom(r):
			mistakes = append(mistakes, agent.Mistakef("format", "%s rows stand under %s rows, and a file is written from one type of record", e.data.Name, r.Name))
		case r.Role == Parent && (r.endedBy != nil || e.data.descendsFrom(r)):
			e.parents = append(e.parents, r)
			fallthrough
		case r.Role == Header, r.Role == Trailer:
			var err error
			e.bindings[r.Number], err = bind(&r.Group, e.data.Type, func(name string) bool { return e.data.carries(r, name) })
			mistakes = append(mistakes, err, e.checkBlanks(r))
		}
	}
	return errors.Join(mistakes...)
}

func (r *Record) descendsFrom(ancestor *Record) bool {
	return slices.ContainsFunc(ancestor.children, func(child *Record) bool { return child == r || r.descendsFrom(child) })
}

// carries reports whether r has the field of that name from the same row as other has it.
func (r *Record) carries(other *Record, name string) bool {
	origin := r.originOf(name)
	return origin != r && origin == other.originOf(name)
}

func (r *Record) originOf(name string) *Record {
	for _, field := range r.carried {
		if r.declared[field.own].Name == name {
			return field.from.originOf(name)
		}
	}
	return r
}

func (e *encoder) checkBlanks(r *Record) error {
	for _, f := range e.bindings[r.Number].rest {
		if f.settings.Fill != "sequence" {
			continue
		}
		e.numbered = true
		if e.writer.Blank(r, f).Width == 0 {
			return agent.Mistakef("format", "%s.%s holds the sequence number, so it must be written with leading zeros and no sign; set digits or, in a binary format, a constant width", r.Name, f.Name)
		}
	}
	return nil
}

func (e *encoder) HasBlanks() bool        { return e.numbered }
func (e *encoder) Blanks() []format.Blank { return e.blanks }

// Begin writes no header yet, since that may hold fields of the first record.
func (e *encoder) Begin(dst []byte) ([]byte, error) {
	e.progress = progress{size: int64(len(e.writer.Open)), latest: make([]*udr.Record, len(e.file.Records)), sums: make(tally, len(e.file.totals))}
	return append(dst, e.writer.Open...), nil
}

func (e *encoder) Append(dst []byte, record *udr.Record) ([]byte, error) {
	e.spare.copyFrom(e.progress)
	e.start = len(dst)
	dst, err := e.appendData(dst, e.bindings[e.data.Number].row(record))
	if err != nil {
		e.progress, e.spare = e.spare, e.progress
		return dst[:e.start], err
	}
	e.size += int64(len(dst) - e.start)
	return dst, nil
}

func (e *encoder) appendData(dst []byte, row *udr.Record) (_ []byte, err error) {
	if dst, err = e.appendHeader(dst, row); err != nil {
		return dst, err
	}
	changed := slices.IndexFunc(e.parents, func(parent *Record) bool {
		latest := e.latest[parent.Number]
		return latest == nil || e.bindings[parent.Number].differs(latest, row) != ""
	})
	if changed >= 0 {
		if dst, err = e.endGroups(dst, e.parents[changed:]); err != nil {
			return dst, err
		}
		e.last = row.Clone()
		for _, parent := range e.parents[changed:] {
			if dst, err = e.appendFraming(dst, parent); err != nil {
				return dst, err
			}
		}
	}
	e.sums.add(e.data, row)
	return e.appendRow(dst, e.data, row)
}

func (e *encoder) appendHeader(dst []byte, row *udr.Record) (_ []byte, err error) {
	header := e.file.header
	if e.rows == 0 {
		e.last = row.Clone()
		if header != nil {
			dst, err = e.appendFraming(dst, header)
		}
		return append(dst, e.writer.Caption...), err
	}
	if header != nil {
		if name := e.bindings[header.Number].differs(e.latest[header.Number], row); name != "" {
			return dst, fmt.Errorf("%s: the file's header holds another value", name)
		}
	}
	return dst, nil
}

func (e *encoder) endGroups(dst []byte, parents []*Record) (_ []byte, err error) {
	for _, parent := range slices.Backward(parents) {
		if parent.endedBy != nil && e.latest[parent.Number] != nil && err == nil {
			dst, err = e.appendFraming(dst, parent.endedBy)
		}
	}
	return dst, err
}

func (e *encoder) End(dst []byte) (_ []byte, err error) {
	if e.rows == 0 && (e.file.header != nil || e.file.trailer != nil) {
		return dst, errors.New("a file with a header or a trailer needs a record")
	}
	e.start = len(dst)
	if dst, err = e.endGroups(dst, e.parents); err == nil && e.file.trailer != nil {
		dst, err = e.appendFraming(dst, e.file.trailer)
	}
	return append(dst, e.writer.Close...), err
}

func (e *encoder) appendFraming(dst []byte, r *Record) (_ []byte, err error) {
	row := e.bindings[r.Number].row(e.last)
	e.latest[r.Number] = row
	e.sums.add(r, row)
	if err := e.sums.fill(r, row); err != nil {
		return dst, err
	}
	if dst, err = e.appendRow(dst, r, row); err != nil {
		return dst, fmt.Errorf("%s.%w", r.Name, err)
	}
	for _, f := range e.bindings[r.Number].rest {
		if f.settings.Fill == "sequence" {
			e.noteBlank(dst, r, f, row)
		}
	}
	return dst, nil
}

func (e *encoder) appendRow(dst []byte, r *Record, row *udr.Record) ([]byte, error) {
	e.rows++
	if e.rows > 1 {
		dst = append(dst, e.writer.Between...)
	}
	return e.writer.Append(dst, r, row, e.values)
}

// noteBlank finds the sequence number in the row that ends dst. Its lowest digit is the
// one byte that changes when the row is written with 1 in place of 0.
func (e *encoder) noteBlank(dst []byte, r *Record, f *Field, row *udr.Record) {
	numbered := row.Clone()
	numbered.Put(f.Index, udr.IntValue(1))
	other, _ := e.writer.Append(nil, r, numbered, e.values) // 1 fits wherever 0 does
	at := len(dst) - len(other)
	for ; dst[at] == other[0]; other = other[1:] {
		at++
	}
	blank := e.writer.Blank(r, f)
	blank.Offset = e.size + int64(at-e.start)
	if blank.Numerals != format.LittleEndian {
		blank.Offset -= int64(blank.Width - 1)
	}
	e.blanks = append(e.blanks, blank)
}
