package ber

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/pkg/agent"
)

// maxRecordSize is the most bytes that are held in memory as one element.
const maxRecordSize = 8 << 20

// source takes elements from a stream. Its methods consume nothing when they fail, so
// one that meets [agent.ErrUnfinished] can be tried again.
type source struct {
	agent.Stream
	filler string
}

// failf reports a fault at the window's start, past which no record can be found.
func (s source) failf(message string, args ...any) error {
	return &format.SourceError{Offset: s.Offset(), Message: fmt.Sprintf(message, args...) + "; found " + format.QuoteBytes(s.Window())}
}

// has reports whether the window can be made n bytes long.
func (s source) has(n int) (bool, error) {
	for len(s.Window()) < n {
		if err := s.Fill(); errors.Is(err, io.EOF) {
			return false, nil
		} else if err != nil {
			return false, err
		}
	}
	return true, nil
}

// need makes the window n bytes long. what is the thing that they belong to.
func (s source) need(n int, what string) error {
	enough, err := s.has(n)
	if err == nil && !enough {
		return s.failf("the file ends within %s", what)
	}
	return err
}

func (s source) isFiller(c byte) bool { return strings.IndexByte(s.filler, c) >= 0 }

// skipFiller goes to the next byte that is no filler, or returns [io.EOF].
func (s source) skipFiller() error {
	for {
		window, n := s.Window(), 0
		for n < len(window) && s.isFiller(window[n]) {
			n++
		}
		s.Advance(n)
		if n < len(window) {
			return nil
		}
		if err := s.Fill(); err != nil {
			return err
		}
	}
}

// refuseFiller fails if the window starts with what looks like filler, and not like a value of n.
func (s source) refuseFiller(n *node) error {
	if first := s.Window()[0]; first == 0x00 || first == 0xFF && !n.mayStartWith(first) {
		return s.failf("expected %s; if %02X fills the space between records, set filler to it", n.name, first)
	}
	return nil
}

func (n *node) mayStartWith(first byte) bool {
	for _, tag := range n.starts {
		if appendTag(nil, tag, true)[0] == first || appendTag(nil, tag, false)[0] == first {
			return true
		}
	}
	return false
}

// header returns the header that the window starts with.
func (s source) header(what string) (header, error) {
	for {
		h, err := parseHeader(s.Window())
		if err == nil {
			return h, nil
		}
		if err = s.extend(err, what); err != nil {
			return h, err
		}
	}
}

// element returns the element that the window starts with.
func (s source) element(what string) (e element, err error) {
	for {
		window := s.Window()
		if e, err = cutElement(window[:min(len(window), maxRecordSize)]); err == nil {
			return e, nil
		}
		if err = s.extend(err, what); err != nil {
			return e, err
		}
	}
}

// extend makes the window longer, if that is all that cause asks for.
func (s source) extend(cause error, what string) error {
	switch {
	case !errors.Is(cause, errShort):
		return s.failf("the end of %s cannot be found: %v", what, cause)
	case len(s.Window()) >= maxRecordSize:
		return s.failf("%s %s", what, tooLong)
	}
	return s.need(len(s.Window())+1, what)
}

var tooLong = fmt.Sprintf("is longer than the limit of %d MiB; if it holds a list of records, name that with each", maxRecordSize>>20)

// passage consumes bytes as they are read, so that no number of them fills memory.
type passage struct {
	source
	left int64
}

func (p *passage) Read(into []byte) (int, error) {
	if p.left == 0 || p.Window() == "" && p.Fill() != nil {
		return 0, io.EOF // the reader's next record tells of what is left
	}
	n := copy(into[:min(int64(len(into)), p.left)], p.Window())
	p.Advance(n)
	p.left -= int64(n)
	return n, nil
}
