// Package xmlpush reads an XML document of any size, and pushes the subtrees that are wanted
// to a target, each as soon as its end tag is read. It holds one subtree at a time, follows
// the declared encoding, and loads no DTD or entity.
package xmlpush

import (
	"errors"
	"io"
	"strings"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/xmlpush"
	"github.com/weir/weir/internal/record/stream"
	"github.com/weir/weir/pkg/agent"
)

// Target takes the subtrees of a document.
type Target interface {
	// Push takes one subtree, which is valid only during the call.
	Push(Element) error
	// Done says that the document has ended, and was whole.
	Done() error
}

// Reader reads one document, or several that follow each other.
type Reader struct {
	document *xmlpush.Reader
	source   agent.Stream
	// err is why the reader cannot start.
	err error
}

// NewReader returns a reader that wants nothing yet.
func NewReader(source io.Reader, target Target) *Reader {
	return NewStreamReader(stream.New(source), nil, target)
}

// NewStreamReader is NewReader for the arguments of [agent.Decoder.Decode].
func NewStreamReader(source agent.Stream, resume []byte, target Target) *Reader {
	r := &Reader{document: xmlpush.NewReader(source, adapter{target}), source: source}
	if len(resume) > 0 {
		r.err = r.document.Restore(resume)
	}
	return r
}

type adapter struct{ Target }

func (a adapter) Push(e *xmlpush.Element) error { return a.Target.Push(Element{e}) }

// Want makes the elements at a path of interest, from the next tag on. A path is a name,
// after those of as many of its parents as matter: well/reading. A name is local, which is
// in any namespace, prefix:local or {uri}local. An element within a wanted subtree is
// pushed as a part of that, and not again.
func (r *Reader) Want(path string) error { return withPath(path, r.document.Want) }

// Drop undoes Want.
func (r *Reader) Drop(path string) error { return withPath(path, r.document.Drop) }

func withPath(text string, use func(xmlpush.Path)) error {
	path, err := xmlpush.ParsePath(text)
	if err == nil {
		use(path)
	}
	return err
}

// Run pushes all the subtrees, and then calls Done. After an error that allows it, as
// [Reader.Step] describes, it may be called again.
func (r *Reader) Run() error {
	err := r.Step()
	for err == nil {
		err = r.Step()
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// Step pushes the next subtree, and has the errors of [agent.RecordReader.Read]. At the end
// it calls Done and returns [io.EOF], as it also does, without Done, while the source is
// still being written. A subtree that is not well formed is an [*agent.BadRecord]. Reading
// can go on after that, and after an error of the target's.
func (r *Reader) Step() error {
	if r.err != nil {
		return r.err
	}
	err := r.document.Step()
	if flawed, isFlawed := errors.AsType[*xmlpush.Flawed](err); isFlawed {
		return r.Refuse(Element{flawed.Root}, flawed)
	} else if errors.Is(err, agent.ErrUnfinished) {
		return io.EOF
	}
	return err
}

// Refuse returns the subtree that is being pushed as a bad record, for Push to return.
func (r *Reader) Refuse(subtree Element, cause error) *agent.BadRecord {
	return &agent.BadRecord{
		Code: format.CodeBadRecord, Message: cause.Error(),
		Line: subtree.Line(), Offset: subtree.Offset(), Bytes: strings.NewReader(r.document.Raw()),
	}
}

// Resume implements [agent.RecordReader]. It does not hold what is wanted.
func (r *Reader) Resume() []byte {
	if r.document.IsOpen() {
		format.ExpectMore(r.source)
	}
	return r.document.State()
}
