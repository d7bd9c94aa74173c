package allowance

import (
	"fmt"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/weir/weir/internal/agents/internal/grouping"
	"github.com/weir/weir/internal/record/codec"
	"github.com/weir/weir/internal/record/packed"
	"github.com/weir/weir/pkg/udr"
)

// moveKind is what a batch asks of an account. The numbers are stored.
type moveKind int64

const (
	// accountMark starts an account, which is no move.
	accountMark moveKind = iota
	arrival
	reversal
	// replacement is the arrival of a record that has left before, as it was then.
	replacement
	// revision has the terms of a record's window read again, and the record moved if that window is outdated.
	revision
	// adjustment is a move that an account makes by itself.
	adjustment
)

// move is one record of a partial.
type move struct {
	kind moveKind
	usage
	origin udr.Origin
	record stored
	// next is the replacement of a reversal, if it has the same key.
	next *move
	// share is the part of its use that is included.
	share udr.Decimal
}

// usage is what an account needs of a record.
type usage struct {
	at  time.Time
	use udr.Decimal
}

func (u usage) equals(other usage) bool { return u.at.Equal(other.at) && u.use.Equal(other.use) }

// textID stands for a record type or a source that the [common] state has.
type textID int64

func idOf(text []byte) textID { return textID(xxh3.Hash(text)>>16) | 1 }

// stored is a record without its type.
type stored struct {
	typeID textID
	values []byte
}

// mark tells most records apart that have the same time and use.
func (s stored) mark() uint16 { return uint16(xxh3.Hash(s.values) >> 51) }

// moveOf returns a move that lasts until the next call.
func (a *allowance) moveOf(kind moveKind, r *udr.Record) move {
	a.values = codec.AppendValues(a.values[:0], r)
	return move{kind: kind, usage: usage{a.Time.Get(r).Time(), grouping.AsDecimal(a.use.Get(r))}, origin: r.Origin, record: stored{a.inputID, a.values}}
}

// write adds the move. The name of its source is left out if that has an ID.
func (m *move) write(w *packed.Writer, source textID) {
	w.Int(int64(m.kind))
	w.Time(m.at, time.Time{})
	w.Decimal(m.use)
	w.Int(int64(source))
	if source == 0 {
		w.Bytes([]byte(m.origin.Source))
	}
	w.Int(m.origin.Line)
	w.Int(m.origin.Offset)
	w.Int(int64(m.origin.TraceKey))
	m.record.write(w)
}

func (s stored) write(w *packed.Writer) {
	w.Int(int64(s.typeID))
	w.Bytes(s.values)
}

func readStored(in *packed.Reader) stored { return stored{textID(in.Int()), in.Bytes()} }

// readMove takes the move of a partial, which must never change.
func (a *allowance) readMove(m *move, partial []byte) error {
	in := packed.NewReader(partial)
	m.read(&in, a.common.sources)
	if in.More() {
		m.next = new(move)
		m.next.read(&in, a.common.sources)
	}
	return in.Err()
}

func (m *move) read(in *packed.Reader, sources map[textID]string) {
	*m = move{kind: moveKind(in.Int()), usage: usage{at: in.Time(time.Time{})}}
	m.use = in.Decimal()
	if source := textID(in.Int()); source != 0 {
		m.origin.Source = sources[source]
	} else {
		m.origin.Source = string(in.Bytes())
	}
	m.origin.Line = in.Int()
	m.origin.Offset = in.Int()
	m.origin.TraceKey = uint64(in.Int())
	m.record = readStored(in)
}

// standAlone returns a partial with the names of its sources, which later flushes are not told.
func (a *allowance) standAlone(partial []byte) []byte {
	var m move
	if a.readMove(&m, partial) != nil {
		return partial
	}
	var w packed.Writer
	for each := &m; each != nil; each = each.next {
		each.write(&w, 0)
	}
	return w
}

// refit returns a record as one of the type that the agent takes now.
func (a *allowance) refit(s stored, convert func(*udr.Record, *udr.Type) (*udr.Record, error)) (stored, error) {
	if s.typeID == a.inputID {
		return s, nil
	}
	was, err := new(codec.Decoder).Decode(append(append([]byte(nil), a.common.types[s.typeID]...), s.values...))
	if err != nil {
		return s, err
	}
	fitted, err := convert(was, a.input)
	if err != nil {
		return s, fmt.Errorf("a record that waits does not fit the type as it is now; undo that change until it has left: %w", err)
	}
	return stored{a.inputID, codec.AppendValues(nil, fitted)}, nil
}

// convertLoosely leaves a field blank that cannot be converted. It is for the model of adjustments.
func convertLoosely(r *udr.Record, t *udr.Type) (*udr.Record, error) {
	converted := udr.New(t)
	for i, field := range t.Fields() {
		alone, err := udr.RecordType(t.String(), udr.Field{Name: field.Name, Type: field.Type, Optional: field.Optional})
		if err != nil {
			return nil, err
		}
		if part, err := codec.Convert(r, alone); err == nil {
			converted.Put(i, part.At(0))
		}
	}
	return converted, nil
}
