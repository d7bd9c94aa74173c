package xmlpush

import (
	"fmt"
	"slices"
	"strings"
)

// Name is the name of an element or an attribute. Space is the URI that Prefix stands for.
type Name struct {
	Space, Prefix, Local string
}

// Selects reports whether found has n's local name, and its space and prefix where n has them.
func (n Name) Selects(found Name) bool {
	return n.Local == found.Local && (n.Space == "" || n.Space == found.Space) && (n.Prefix == "" || n.Prefix == found.Prefix)
}

// String formats n as a document does.
func (n Name) String() string {
	if n.Prefix == "" {
		return n.Local
	}
	return n.Prefix + ":" + n.Local
}

// Path is the name of an element, after those of as many of its parents as matter.
type Path []Name

// ParsePath reads names with slashes between them. Each is local, which is in any
// namespace, prefix:local or {uri}local.
func ParsePath(text string) (Path, error) {
	var path Path
	for rest, more := text, true; more; {
		var space, written string
		if uri, braced := strings.CutPrefix(rest, "{"); braced {
			space, rest, _ = strings.Cut(uri, "}")
		}
		written, rest, more = strings.Cut(rest, "/")
		name := splitName(written)
		if written == "" || measureName(written) != len(written) {
			return nil, fmt.Errorf("%q is not a path of names, such as reading or well/reading", text)
		}
		name.Space = space
		path = append(path, name)
	}
	return path, nil
}

// String formats p as [ParsePath] reads it.
func (p Path) String() string {
	names := make([]string, len(p))
	for i, name := range p {
		names[i] = name.String()
		if name.Space != "" {
			names[i] = "{" + name.Space + "}" + names[i]
		}
	}
	return strings.Join(names, "/")
}

// Selects reports whether e and its parents have the names of p.
func (p Path) Selects(e *Element) bool {
	for _, name := range slices.Backward(p) {
		if e == nil || !name.Selects(e.Name) {
			return false
		}
		e = e.Parent
	}
	return true
}

func splitName(written string) Name {
	if colon := strings.IndexByte(written, ':'); colon > 0 && colon < len(written)-1 {
		return Name{Prefix: written[:colon], Local: written[colon+1:]}
	}
	return Name{Local: written}
}
