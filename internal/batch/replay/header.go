package replay

import (
	"encoding/json"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/pkg/udr"
)

// The headers of a replay mostly differ only in a message, a place and a size. encoding/json would take longer over
// each than the workflow does over its record, so it is left the first of a kind, and the others follow that pattern.

// pattern is a header, cut where others like it differ.
type pattern struct {
	// like has what all of them share.
	like batch.Entry
	// The text before the message, between that and the line, and after the size. start is empty if there is no pattern.
	start, middle, end string
}

// fitsPattern reports whether nothing else of an entry is its own.
func fitsPattern(e *batch.Entry) bool {
	return len(e.Errors) == 1 && len(e.Resume) == 0 && len(e.Keys) == 0 && e.Batch == nil
}

func patternOf(e batch.Entry) pattern {
	if !fitsPattern(&e) {
		return pattern{}
	}
	// Within a string of JSON these quotes would be escaped, so no user's text matches.
	blank := e
	blank.Errors = []udr.ErrorCode{{Code: e.Errors[0].Code, Message: "m"}}
	blank.Line = 0
	blank.Offset = 0
	blank.TraceKey = 0
	blank.Size = 0
	text, err := json.Marshal(blank)
	if err != nil {
		return pattern{}
	}
	start, rest, _ := strings.Cut(string(text), `"message":"m"`)
	middle, end, _ := strings.Cut(rest, `"line":0,"offset":0,"size":0`)
	return pattern{blank, start + `"message":"`, `"` + middle + `"line":`, end}
}

func (p *pattern) fits(e *batch.Entry) bool {
	like := &p.like
	return p.start != "" && fitsPattern(e) && e.Errors[0].Code == like.Errors[0].Code &&
		e.Time == like.Time && //nolint:staticcheck // the zone is written too
		e.Scope == like.Scope && e.Run == like.Run && e.Kind == like.Kind && e.Agent == like.Agent &&
		e.Source == like.Source && e.Tries == like.Tries && e.Trace == like.Trace
}

func (p *pattern) append(dst []byte, e *batch.Entry) []byte {
	dst = appendText(append(dst, p.start...), e.Errors[0].Message)
	dst = strconv.AppendInt(append(dst, p.middle...), e.Line, 10)
	dst = strconv.AppendInt(append(dst, `,"offset":`...), e.Offset, 10)
	if e.TraceKey != 0 {
		dst = strconv.AppendUint(append(dst, `,"trace_key":"`...), e.TraceKey, 10)
		dst = append(dst, '"')
	}
	dst = strconv.AppendInt(append(dst, `,"size":`...), e.Size, 10)
	return append(dst, p.end...)
}

// isPlain reports whether JSON writes all of a text as it is.
func isPlain(text string) bool {
	for _, c := range []byte(text) {
		if c < ' ' || c > '~' || c == '"' || c == '\\' || c == '<' || c == '>' || c == '&' {
			return false
		}
	}
	return true
}

// appendText leaves out the quotes.
func appendText(dst []byte, text string) []byte {
	if isPlain(text) {
		return append(dst, text...)
	}
	quoted, _ := json.Marshal(text) // any string will do
	return append(dst, quoted[1:len(quoted)-1]...)
}

// parse returns false unless a header is just as append would have written it.
func (p *pattern) parse(line string) (e batch.Entry, ok bool) {
	in := cursor{rest: line, ok: p.start != ""}
	in.skip(p.start)
	message := in.text()
	in.skip(p.middle)
	e = p.like
	e.Line = int64(in.number(63))
	in.skip(`,"offset":`)
	e.Offset = int64(in.number(63))
	if strings.HasPrefix(in.rest, `,"trace_key"`) {
		in.skip(`,"trace_key":"`)
		e.TraceKey = in.number(64)
		in.skip(`"`)
	}
	in.skip(`,"size":`)
	e.Size = int64(in.number(63))
	if !in.ok || in.rest != p.end {
		return batch.Entry{}, false
	}
	e.Errors = []udr.ErrorCode{{Code: p.like.Errors[0].Code, Message: message}}
	return e, true
}

// cursor reads a header. Once ok is false it stays so.
type cursor struct {
	rest string
	ok   bool
}

func (c *cursor) skip(text string) {
	var found bool
	c.rest, found = strings.CutPrefix(c.rest, text)
	c.ok = c.ok && found
}

func (c *cursor) number(bits int) uint64 {
	end := 0
	for end < len(c.rest) && '0' <= c.rest[end] && c.rest[end] <= '9' {
		end++
	}
	n, err := strconv.ParseUint(c.rest[:end], 10, bits)
	c.ok = c.ok && err == nil && (end == 1 || c.rest[0] != '0')
	c.rest = c.rest[end:]
	return n
}

// text reads a string up to its closing quote.
func (c *cursor) text() string {
	end := 0
	for end < len(c.rest) && c.rest[end] != '"' {
		if c.rest[end] == '\\' {
			end++
		}
		end++
	}
	end = min(end, len(c.rest))
	text := c.rest[:end]
	c.rest = c.rest[end:]
	if isPlain(text) {
		return text
	}
	var unquoted string
	c.ok = c.ok && json.Unmarshal([]byte(`"`+text+`"`), &unquoted) == nil
	return unquoted
}
