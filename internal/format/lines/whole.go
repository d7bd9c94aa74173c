package lines

import "strings"

// Whole is the lines at the start of a window that need no second look. They stay unconsumed until they are accepted.
type Whole struct {
	// Offset and Line are those of the first.
	Offset, Line int64

	window  string
	ignores func(line string) bool
	// Size is that of the lines which Next has returned, with their ends.
	Size int
}

// Whole returns those from the present line on. It reads more if the window ends within that.
func (r *Reader) Whole() Whole {
	if window := r.in.Window(); len(window) <= MaxRecord && strings.IndexByte(window, '\n') < 0 {
		_ = r.in.Fill() // Next meets the same error
	}
	at := r.here()
	if at.line <= r.lastOddLine() || r.overlong > maxOverlong {
		return Whole{}
	}
	return Whole{Offset: at.offset, Line: at.line, window: r.in.Window(), ignores: r.Ignores}
}

// Next returns a line without its end, or "" before any that is for [Reader.Next].
func (w *Whole) Next() string {
	text, size := usualLine(w.window[w.Size:], w.ignores)
	w.Size += size
	return text
}

// AcceptWhole consumes the first so many lines, which end at a size.
func (r *Reader) AcceptWhole(count, size int) {
	at := r.here()
	r.in.Advance(size)
	r.known = place{at.offset + int64(size), at.line + int64(count)}
}
