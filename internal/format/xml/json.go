package xml

import (
	"bytes"
	"encoding/json"
	"io"

	"github.com/weir/weir/internal/format/xmlpush"
)

// Printer is a target that needs no definition: it writes each subtree as a line of JSON.
// An attribute is "@name", text beside attributes or children is "#text", children that
// share a name are a list, and a child with only text is a string.
type Printer struct {
	// Printed counts the lines.
	Printed int64

	out    io.Writer
	line   bytes.Buffer
	quoter *json.Encoder
}

// NewPrinter returns a printer that writes to out.
func NewPrinter(out io.Writer) *Printer {
	p := &Printer{out: out}
	p.quoter = json.NewEncoder(&p.line)
	p.quoter.SetEscapeHTML(false)
	return p
}

// Push implements [xmlpush.Target].
func (p *Printer) Push(e *xmlpush.Element) error {
	p.object(e)
	p.line.WriteByte('\n')
	p.Printed++
	_, err := p.line.WriteTo(p.out)
	return err
}

// Done implements [xmlpush.Target].
func (*Printer) Done() error { return nil }

func (p *Printer) object(e *xmlpush.Element) {
	p.line.WriteByte('{')
	for _, attr := range e.Attrs {
		p.key("@" + attrKey(attr.Name, e.Attrs))
		p.quote(attr.Value)
	}
	if e.Text != "" {
		p.key("#text")
		p.quote(e.Text)
	}
	keys, children := groupChildren(e)
	for _, key := range keys {
		p.key(key)
		p.elements(children[key])
	}
	p.line.WriteByte('}')
}

func (p *Printer) elements(same []*xmlpush.Element) {
	if len(same) > 1 {
		p.line.WriteByte('[')
		defer p.line.WriteByte(']')
	}
	for i, e := range same {
		if i > 0 {
			p.line.WriteByte(',')
		}
		if len(e.Attrs) > 0 || e.HasChildren() {
			p.object(e)
		} else {
			p.quote(e.Text)
		}
	}
}

func (p *Printer) key(name string) {
	if !bytes.HasSuffix(p.line.Bytes(), []byte("{")) {
		p.line.WriteByte(',')
	}
	p.quote(name)
	p.line.WriteByte(':')
}

func (p *Printer) quote(text string) {
	_ = p.quoter.Encode(text)         // neither a string nor a buffer can fail
	p.line.Truncate(p.line.Len() - 1) // the line end
}

// attrKey is the local name, unless another attribute has that too.
func attrKey(name xmlpush.Name, all []xmlpush.Attr) string {
	for _, other := range all {
		if other.Local == name.Local && other.Name != name {
			return name.String()
		}
	}
	return name.Local
}

// groupChildren keys a child by its local name, or as {uri}local if an earlier child has
// that in another namespace.
func groupChildren(e *xmlpush.Element) (keys []string, children map[string][]*xmlpush.Element) {
	for child := range e.Children() {
		if children == nil {
			children = map[string][]*xmlpush.Element{}
		}
		key := child.Local
		if same := children[key]; same != nil && same[0].Space != child.Space {
			key = "{" + child.Space + "}" + key
		}
		if children[key] == nil {
			keys = append(keys, key)
		}
		children[key] = append(children[key], child)
	}
	return keys, children
}
