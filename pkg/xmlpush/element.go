package xmlpush

import (
	"iter"

	"github.com/weir/weir/internal/format/xmlpush"
)

// Element is an element of a document. It, and all that it leads to, is valid only until
// the reader is next used. Its strings stay valid.
type Element struct{ e *xmlpush.Element }

// Name is the name of an element or an attribute. Space is the URI of its namespace.
type Name struct{ Space, Local string }

// Name returns the element's name.
func (e Element) Name() Name { return Name{e.e.Space, e.e.Local} }

// Text returns the element's own text and CDATA, less the space that only sets its children apart.
func (e Element) Text() string { return e.e.Text }

// Attrs yields the attributes, other than the declarations of namespaces.
func (e Element) Attrs() iter.Seq2[Name, string] {
	return func(yield func(Name, string) bool) {
		for _, attr := range e.e.Attrs {
			if !yield(Name{attr.Space, attr.Local}, attr.Value) {
				return
			}
		}
	}
}

// Attr returns the first attribute that has a local name.
func (e Element) Attr(local string) (value string, found bool) {
	for name, value := range e.Attrs() {
		if name.Local == local {
			return value, true
		}
	}
	return "", false
}

// Children yields the elements directly within e, in order.
func (e Element) Children() iter.Seq[Element] {
	return func(yield func(Element) bool) {
		for child := range e.e.Children() {
			if !yield(Element{child}) {
				return
			}
		}
	}
}

// Parent returns the element round e, unless e is the root. One above the subtree has its
// name and attributes, but no text or children.
func (e Element) Parent() (parent Element, found bool) { return Element{e.e.Parent}, e.e.Parent != nil }

// Line returns the line on which e starts.
func (e Element) Line() int64 { return e.e.Line() }

// Offset returns where the subtree that e is a part of starts in the source.
func (e Element) Offset() int64 { return e.e.Offset }
