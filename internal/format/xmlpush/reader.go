// Package xmlpush reads an XML document of any size, and pushes the subtrees that are
// wanted to a target, each as soon as its end tag is read. It holds one subtree at a
// time. It uses no DTD and loads no entity, and knows nothing of records.
package xmlpush

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/weir/weir/pkg/agent"
)

// The limits, beyond which a document is refused.
const (
	maxSize  = 8 << 20 // of a subtree, or of one tag, text or comment outside any
	maxNodes = 200_000 // in a subtree
	maxDepth = 256
	maxAttrs = 1024
)

// Target takes the subtrees of a document.
type Target interface {
	// Push takes one subtree, which is valid only during the call.
	Push(*Element) error
	// Done says that the document has ended, and was whole.
	Done() error
}

// Error is a fault in a document. Unless it is within a [*Flawed], reading cannot go on.
type Error struct {
	Line    int64
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Message) }

// Flawed is a wanted subtree that is not well formed, but whose end could be found.
// It is not pushed, and reading can go on after it.
type Flawed struct {
	// Root has its name and place.
	Root  *Element
	Cause *Error
}

func (f *Flawed) Error() string { return f.Cause.Error() }

// Reader reads one document, or several that follow each other.
type Reader struct {
	target Target
	wanted []Path

	source  agent.Stream
	text    agent.Stream // source as UTF-8
	at      position
	parent  *Element // the innermost of at.Open
	builder builder
	raw     string
	// fragment means that the source is one subtree, cut from a document.
	fragment bool
	ended    bool
}

// NewReader returns a reader that wants nothing yet.
func NewReader(source agent.Stream, target Target) *Reader {
	return &Reader{target: target, source: source, text: source, at: position{Line: source.Line()}}
}

// Want makes the elements that p selects of interest, from the next tag on. One that is
// within a wanted subtree is pushed as part of that, and not again.
func (r *Reader) Want(p Path) { r.wanted = append(r.wanted, p) }

// Drop undoes Want.
func (r *Reader) Drop(p Path) {
	r.wanted = slices.DeleteFunc(r.wanted, func(wanted Path) bool { return slices.Equal(wanted, p) })
}

// Raw returns the bytes of the last subtree, pushed or flawed, as the source has them.
func (r *Reader) Raw() string { return r.raw }

// IsOpen reports whether a document has begun and not ended, so that the source cannot end here.
func (r *Reader) IsOpen() bool { return !r.fragment && (r.parent != nil || r.at.Declared) }

// Run pushes all the subtrees and then signals that it is done. After an error that
// allows it, as [Reader.Step] describes, it may be called again.
func (r *Reader) Run() error {
	for {
		if err := r.Step(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// Step pushes the next subtree, and leaves the source just after it. If there is none
// it signals that it is done, and returns [io.EOF]. Reading can go on after an error
// of the target's, a [*Flawed] or [agent.ErrUnfinished].
func (r *Reader) Step() error {
	for !r.ended {
		subtree, err := r.next()
		switch {
		case errors.Is(err, errShort):
			err = r.fill()
		case subtree != nil && r.builder.flaw != nil:
			return &Flawed{subtree, r.builder.flaw}
		case subtree != nil:
			return r.target.Push(subtree)
		}
		if err != nil {
			return err
		}
	}
	return io.EOF
}

func (r *Reader) failf(format string, args ...any) error {
	return &Error{r.at.Line, fmt.Sprintf(format, args...)}
}

func (r *Reader) fill() error {
	if len(r.text.Window()) >= maxSize {
		return r.failf("%.40q… goes on for more than the limit of %d MiB", r.text.Window(), maxSize>>20)
	}
	if err := r.text.Fill(); !errors.Is(err, io.EOF) {
		return err
	}
	switch rest := r.text.Window(); {
	case rest != "":
		return r.failf("the file ends before %.40q is complete", rest)
	case r.fragment:
	case r.parent != nil:
		return r.failf("the file ends before </%s>", r.parent.tag)
	case r.at.Declared:
		return r.failf("the file ends before its first element")
	}
	r.ended = true
	return r.target.Done()
}

func (r *Reader) advance(n int) {
	r.at.Line += int64(strings.Count(r.text.Window()[:n], "\n"))
	r.text.Advance(n)
}

// position is where a reader is in its document. It is stored.
type position struct {
	Offset int64 `json:"offset"`
	// Line is counted here, since in UTF-16 not every byte 0A is a line end.
	Line int64 `json:"line"`
	// Begun means that the first bytes have been seen, and Marked that they showed the encoding.
	Begun    bool   `json:"begun,omitempty"`
	Marked   bool   `json:"marked,omitempty"`
	Encoding string `json:"encoding,omitempty"`
	// Declared means that a document has started, and its root is still to come.
	Declared bool      `json:"declared,omitempty"`
	Open     []openTag `json:"open,omitempty"`
}

// openTag is the start tag of an element that is not wanted, and has not ended.
type openTag struct {
	Text   []byte `json:"text"`
	Offset int64  `json:"offset"`
	Line   int64  `json:"line"`
}

// State returns, as JSON, what [Reader.Restore] needs to go on from here.
func (r *Reader) State() []byte {
	r.at.Offset = r.source.Offset()
	state, _ := json.Marshal(r.at) // a plain struct cannot fail
	return state
}

// Restore makes a new reader go on from a state. Its source starts where the state was
// taken, or else is the [Reader.Raw] subtree that had just been read, at its own offset.
func (r *Reader) Restore(state []byte) error {
	var stored position
	err := json.Unmarshal(state, &stored)
	if err == nil {
		err = r.restore(stored)
	}
	if err != nil {
		return fmt.Errorf("the reader's stored state is damaged: %w", err)
	}
	return nil
}

func (r *Reader) restore(stored position) error {
	r.at, r.fragment = stored, r.source.Offset() < stored.Offset
	r.at.Open = nil
	if r.fragment {
		r.at.Line = r.source.Line()
	}
	for _, tag := range stored.Open {
		if err := r.open(tag); err != nil {
			return err
		}
	}
	text, err := decoded(r.source, stored.Encoding)
	if err == nil {
		r.text = text
	}
	return err
}
