// Package packed is a compact encoding for state and other values, which has no names or types.
package packed

import (
	"encoding/binary"
	"errors"
	"time"

	"github.com/quagmt/udecimal"

	"github.com/weir/weir/pkg/udr"
)

// The flags beside a decimal's places.
const (
	placesBits = 0x1f
	negative   = 0x20
	wide       = 0x40
)

// Writer is the bytes so far.
type Writer []byte

// Int adds a number.
func (w *Writer) Int(n int64) { *w = binary.AppendVarint(*w, n) }

// Bool adds one.
func (w *Writer) Bool(b bool) {
	if b {
		w.Int(1)
	} else {
		w.Int(0)
	}
}

// Count adds the number of things that follow.
func (w *Writer) Count(n int) { w.Int(int64(n)) }

// Bytes adds data with its length.
func (w *Writer) Bytes(data []byte) {
	w.Count(len(data))
	*w = append(*w, data...)
}

// Time adds an instant, in few bytes if it is near base.
func (w *Writer) Time(t, base time.Time) {
	seconds := (t.Unix() - base.Unix()) * 2
	if t.Nanosecond() == 0 {
		w.Int(seconds)
		return
	}
	w.Int(seconds | 1)
	w.Int(int64(t.Nanosecond()))
}

// Decimal adds one that fits 128 bits, as any sum of a record's values does.
func (w *Writer) Decimal(d udr.Decimal) {
	isNegative, high, low, flags, fits := d.ToHiLo()
	if !fits {
		shrunk, err := udr.DecimalValue(d)
		if err != nil {
			panic(err)
		}
		isNegative, high, low, flags, _ = shrunk.Decimal().ToHiLo()
	}
	if isNegative {
		flags |= negative
	}
	if high == 0 {
		*w = binary.AppendUvarint(append(*w, flags), low)
		return
	}
	*w = binary.AppendUvarint(append(*w, flags|wide), low)
	*w = binary.AppendUvarint(*w, high)
}

// Scaled is Decimal for one whose digits fit 64 bits.
func (w *Writer) Scaled(digits int64, places uint8) {
	magnitude := uint64(digits)
	if digits < 0 {
		places, magnitude = places|negative, -magnitude
	}
	*w = binary.AppendUvarint(append(*w, places), magnitude)
}

var errDamaged = errors.New("the stored data is damaged")

// Reader undoes a [Writer]. It yields zeros after its first error.
type Reader struct {
	rest   []byte
	failed bool
}

// NewReader reads data, of which Bytes returns parts.
func NewReader(data []byte) Reader { return Reader{rest: data} }

// More reports whether anything is left.
func (r *Reader) More() bool { return len(r.rest) > 0 }

// Err comes after all has been read.
func (r *Reader) Err() error {
	if r.failed || r.More() {
		return errDamaged
	}
	return nil
}

func (r *Reader) require(condition bool) bool {
	if !condition {
		*r = Reader{failed: true}
	}
	return condition
}

func (r *Reader) unsigned() uint64 {
	n, size := binary.Uvarint(r.rest)
	if r.require(size > 0) {
		r.rest = r.rest[size:]
	}
	return n
}

// Int reads a number.
func (r *Reader) Int() int64 {
	n, size := binary.Varint(r.rest)
	if r.require(size > 0) {
		r.rest = r.rest[size:]
	}
	return n
}

// Bool reads one.
func (r *Reader) Bool() bool { return r.Int() != 0 }

// Count reads the number of things that follow, each of at least one byte.
func (r *Reader) Count() int {
	n := r.Int()
	if !r.require(n >= 0 && n <= int64(len(r.rest))) {
		return 0
	}
	return int(n)
}

// Bytes reads data with its length.
func (r *Reader) Bytes() []byte { return r.Next(r.Int()) }

// Next reads so many bytes.
func (r *Reader) Next(n int64) []byte {
	if !r.require(n >= 0 && n <= int64(len(r.rest))) {
		return nil
	}
	data := r.rest[:n:n]
	r.rest = r.rest[n:]
	return data
}

// Time reads an instant that was written with the same base.
func (r *Reader) Time(base time.Time) time.Time {
	seconds := r.Int()
	var nanoseconds int64
	if seconds&1 != 0 {
		nanoseconds = r.Int()
	}
	return time.Unix(base.Unix()+seconds>>1, nanoseconds).UTC()
}

// Decimal reads one.
func (r *Reader) Decimal() udr.Decimal {
	flags := r.unsigned()
	low := r.unsigned()
	var high uint64
	if flags&wide != 0 {
		high = r.unsigned()
	}
	d, err := udecimal.NewFromHiLo(flags&negative != 0, high, low, uint8(flags&placesBits))
	r.require(err == nil)
	return d
}
