// Package lines frames the records of text formats. It deals with line ends, byte
// order marks, blank lines, holes, the size limit and sources that are still growing,
// and knows nothing of what a line means.
package lines

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// MaxRecord is the most bytes that a record may have before its last line feed.
const MaxRecord = 1 << 20

// ByteOrderMark is ignored at the start of any line, since files get joined.
const ByteOrderMark = "\uFEFF"

// ErrUnclosed means that the line which would end a record is not within the
// source or the size limit.
var ErrUnclosed = errors.New("the record does not end")

var errTooLong = fmt.Errorf("the line is longer than the limit of %d MiB", MaxRecord>>20)

// State is what a [Reader] needs to go on in the middle of a source.
type State struct {
	// TornLine is an overlong line whose end had not been written when it was given
	// up. The rest of it must not pass for a record.
	TornLine int64 `json:"torn_line,omitempty"`
}

// Reader shows one record at a time, which stays unconsumed until the caller
// accepts, refuses or skips it.
type Reader struct {
	State State
	// Ignores, if set, reports whether a line is to be passed over.
	Ignores func(line string) bool

	in        agent.Stream
	skipLines int64
	size      int // of the present record, with its line end
	firstSize int // of its first line
	usualSize int // the same if that line is a usual one, or else 0
	// known is where a line starts. Mostly that is the present one, which spares the stream a count.
	known place
	// overlong counts the bytes that have been refused for their length.
	overlong int
}

type place struct{ offset, line int64 }

// NewReader returns a reader that passes over the source's first skipLines lines.
func NewReader(in agent.Stream, skipLines int, state State) *Reader {
	return &Reader{State: state, in: in, skipLines: int64(skipLines), known: place{in.Offset(), in.Line()}}
}

// CheckOptions returns the mistakes in the options that concern lines.
func CheckOptions(options format.ReadOptions) error {
	if options.SkipLines < 0 {
		return agent.Mistakef("skip_lines", "expected 0 or more lines, not %d", options.SkipLines)
	}
	return nil
}

// Next returns the next line that is not blank, without its line end. Its errors
// are those of [agent.RecordReader.Read].
func (r *Reader) Next() (string, error) {
	for {
		if text := r.usual(); text != "" && r.overlong <= maxOverlong {
			return text, nil
		}
		if r.overlong > maxOverlong {
			return "", r.Fail(fmt.Errorf("lines of over %d MiB come to more than the limit of %d MiB; see that the file has line ends, and is of this format", MaxRecord>>20, maxOverlong>>20))
		}
		r.passHole()
		size, err := r.lineEnd(0)
		if err != nil && !errors.Is(err, errTooLong) {
			return "", endOfInput(err)
		}
		r.size = size
		r.firstSize = size
		r.usualSize = 0
		line, text := r.in.Line(), r.text()
		if line == 1 {
			if err := r.checkEncoding(text); err != nil {
				return "", err
			}
		}
		switch {
		case line <= r.skipLines, err == nil && IsBlank(text, ' '):
			r.Skip()
		case err != nil, line == r.State.TornLine:
			return "", r.refuseLongLine()
		case r.Ignores != nil && r.Ignores(text):
			r.Skip()
		default:
			return text, nil
		}
	}
}

// passHole consumes the NUL bytes that are left where a file was truncated under a writer that does not append.
func (r *Reader) passHole() {
	for r.in.Window() != "" || r.in.Fill() == nil {
		window := r.in.Window()
		rest := strings.TrimLeft(window, "\x00")
		r.in.Advance(len(window) - len(rest))
		if rest != "" {
			return
		}
	}
}

// usual is Next for a line that is whole in the window and needs no second look. For
// any other it returns "".
func (r *Reader) usual() string {
	if r.here().line <= r.lastOddLine() {
		return ""
	}
	text, size := usualLine(r.in.Window(), r.Ignores)
	r.size = size
	r.firstSize = size
	r.usualSize = size
	return text
}

// lastOddLine returns the last that needs a second look, whatever it holds.
func (r *Reader) lastOddLine() int64 { return max(1, r.skipLines, r.State.TornLine) }

// usualLine returns the first line of a window, and its size with its end, unless that needs a second look.
func usualLine(window string, ignores func(line string) bool) (text string, size int) {
	end := strings.IndexByte(window, '\n')
	if end < 1 || end > MaxRecord || window[0] <= ' ' || window[0] == ByteOrderMark[0] {
		return "", 0
	}
	text = trimReturns(window[:end])
	if ignores != nil && ignores(text) {
		return "", 0
	}
	return text, end + 1
}

// Extend adds lines to the present record, up to the first for which isLast is
// true, and returns the whole. The error is [ErrUnclosed], or else ends the reading.
func (r *Reader) Extend(isLast func(line string) bool) (string, error) {
	for from := r.size; ; {
		end, err := r.lineEnd(from)
		switch {
		case errors.Is(err, io.EOF), errors.Is(err, errTooLong):
			return "", ErrUnclosed
		case err != nil:
			return "", endOfInput(err)
		case isLast(r.in.Window()[from:end]):
			r.size = end
			return r.text(), nil
		}
		from = end
	}
}

// ExtendWhile adds lines to the present record for as long as they belong to it, and
// returns the whole. The error ends the reading.
func (r *Reader) ExtendWhile(belongs func(line string) bool) (string, error) {
	for {
		end, err := r.lineEnd(r.size)
		switch {
		case errors.Is(err, errTooLong):
			return "", r.Fail(fmt.Errorf("the record is longer than the limit of %d MiB", MaxRecord>>20))
		case errors.Is(err, io.EOF), err == nil && !belongs(trim(r.in.Window()[r.size:end])):
			return r.text(), nil
		case err != nil:
			return "", endOfInput(err)
		}
		r.size = end
	}
}

// Retract undoes Extend.
func (r *Reader) Retract() { r.size = r.firstSize }

// Skip consumes the present record.
func (r *Reader) Skip() { r.in.Advance(r.size) }

// Accept consumes the present record, and makes it the origin of decoded.
func (r *Reader) Accept(decoded *udr.Record) *udr.Record {
	at := r.here()
	decoded.Origin.Line, decoded.Origin.Offset = at.line, at.offset
	r.Skip()
	if r.size == r.usualSize {
		r.known = place{at.offset + int64(r.size), at.line + 1}
	}
	return decoded
}

func (r *Reader) here() place {
	if offset := r.in.Offset(); offset != r.known.offset {
		r.known = place{offset, r.in.Line()}
	}
	return r.known
}

// Refuse consumes the present record, and returns it as a [*agent.BadRecord].
func (r *Reader) Refuse(cause error) error {
	if errors.Is(cause, format.ErrInconsistent) {
		return r.Fail(cause)
	}
	bad := r.badRecord(format.CodeBadRecord, cause, strings.NewReader(r.in.Window()[:r.size]))
	r.Skip()
	return bad
}

// Fail returns a [*format.SourceError] at the present record.
func (r *Reader) Fail(cause error) error {
	return &format.SourceError{Line: r.in.Line(), Message: cause.Error()}
}

// Ahead returns up to n lines from the present one on, and whether fewer only because more may yet be written.
func (r *Reader) Ahead(n int) (ahead []string, unfinished bool) {
	for from := 0; len(ahead) < n; {
		end, err := r.lineEnd(from)
		if err != nil {
			return ahead, errors.Is(err, agent.ErrUnfinished)
		}
		ahead, from = append(ahead, trim(r.in.Window()[from:end])), end
	}
	return ahead, false
}

// Line returns the number of the present line.
func (r *Reader) Line() int64 { return r.in.Line() }

// IsBlank reports whether text holds nothing but white space and the separator.
func IsBlank[Text string | []byte](text Text, separator byte) bool {
	for i := range len(text) {
		if c := text[i]; c != separator && c != ' ' && c != '\t' && c != '\r' {
			return false
		}
	}
	return true
}

// lineEnd returns where in the window the line that starts at from ends. With
// errTooLong, it returns how much of that line may be consumed.
func (r *Reader) lineEnd(from int) (int, error) {
	for searched := from; ; {
		window := r.in.Window()
		allowed := min(len(window), MaxRecord+1)
		if i := strings.IndexByte(window[searched:allowed], '\n'); i >= 0 {
			return searched + i + 1, nil
		}
		if allowed > MaxRecord {
			return allowed, errTooLong
		}
		searched = allowed
		if err := r.in.Fill(); errors.Is(err, io.EOF) && len(window) > from {
			return len(window), nil
		} else if err != nil {
			return 0, err
		}
	}
}

func (r *Reader) text() string { return trim(r.in.Window()[:r.size]) }

func trim(line string) string {
	return trimReturns(strings.TrimSuffix(strings.TrimPrefix(line, ByteOrderMark), "\n"))
}

func trimReturns(line string) string {
	for strings.HasSuffix(line, "\r") {
		line = line[:len(line)-1]
	}
	return line
}

// checkEncoding refuses the sources in which a line feed does not end a line.
func (r *Reader) checkEncoding(first string) error {
	if strings.HasPrefix(first, "\xff\xfe") || strings.HasPrefix(first, "\xfe\xff") {
		return r.Fail(errors.New("the file is in UTF-16; save it as UTF-8"))
	}
	if before, _, found := strings.Cut(first, "\r"); found && strings.Count(before, `"`)%2 == 0 {
		return r.Fail(errors.New("the lines end in CR alone; save the file with LF or CRLF line ends"))
	}
	return nil
}

func (r *Reader) badRecord(code string, cause error, bytes io.Reader) error {
	return &agent.BadRecord{Code: code, Message: cause.Error(), Line: r.in.Line(), Offset: r.in.Offset(), Bytes: bytes}
}

func endOfInput(err error) error {
	if errors.Is(err, agent.ErrUnfinished) {
		return io.EOF
	}
	return err
}
