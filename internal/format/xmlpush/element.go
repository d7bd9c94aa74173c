package xmlpush

import (
	"iter"
	"slices"
	"strings"
)

// Element is an element of a document. It, and all that it leads to, is valid only
// until the reader is next used. Its strings stay valid.
type Element struct {
	Name
	// Attrs leave out the declarations of namespaces.
	Attrs []Attr
	// Text is the element's own text and CDATA, less the space that only sets its children apart.
	Text string
	// Parent is nil for the root of the document. An element above a subtree has its
	// name and attributes, but no text or children.
	Parent *Element
	// Offset is where the element starts in the source or, within a subtree, where that does.
	Offset int64

	first, last, next *Element
	// The element starts after the text before, which starts on line.
	line   int64
	before string
	// tag is the name as it is written, and outerBindings how many were in force before it.
	tag           string
	outerBindings int
	pieces        []byte // the text so far, once there is more than one piece
}

// Attr is an attribute.
type Attr struct {
	Name
	Value string
}

// Children yields the elements directly within e, in order.
func (e *Element) Children() iter.Seq[*Element] {
	return func(yield func(*Element) bool) {
		for child := e.first; child != nil && yield(child); child = child.next {
		}
	}
}

// HasChildren reports whether e holds elements.
func (e *Element) HasChildren() bool { return e.first != nil }

// Line returns the line on which e starts.
func (e *Element) Line() int64 { return e.line + int64(strings.Count(e.before, "\n")) }

// Path formats the names from the root of the document down to e.
func (e *Element) Path() string {
	var names []string
	for ; e != nil; e = e.Parent {
		names = append(names, e.tag)
	}
	slices.Reverse(names)
	return strings.Join(names, "/")
}

func (e *Element) addChild(child *Element) {
	if e.last != nil {
		e.last.next, e.last = child, child
		return
	}
	e.finishText()
	if isBlank(e.Text) {
		e.Text = ""
	}
	e.first, e.last = child, child
}

func (e *Element) addText(piece string) {
	switch {
	case e.Text == "":
		e.Text = piece
	case e.pieces == nil:
		e.pieces = append([]byte(e.Text), piece...)
	default:
		e.pieces = append(e.pieces, piece...)
	}
}

func (e *Element) finishText() {
	if e.pieces != nil {
		e.Text, e.pieces = string(e.pieces), nil
	}
}
