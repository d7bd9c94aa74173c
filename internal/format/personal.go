package format

import (
	"slices"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/config/suggest"
	"github.com/weir/weir/pkg/udr"
)

func readPersonal(document *config.Document, root *config.Value, f *Format) {
	var marked []string
	f.Personal = func() []string { return marked }
	personal := root.Get("personal")
	if personal == nil || len(document.Report) > 0 || !document.Expect(personal, config.List) {
		return
	}
	var known []string
	for _, route := range f.OwnRoutes() {
		known = appendNames(known, route.Type)
	}
	for _, name := range personal.Items {
		if document.Expect(name, config.Scalar) && !slices.Contains(known, name.Text) {
			document.Errorf(name, "personal: no record has a field %q%s", name.Text, suggest.Hint(name.Text, known))
		}
		marked = append(marked, name.Text)
	}
}

// appendNames adds those of a type's fields, at any depth.
func appendNames(names []string, t *udr.Type) []string {
	if t == nil {
		return names
	}
	for _, field := range t.Fields() {
		names = appendNames(append(names, field.Name), field.Type)
	}
	return appendNames(names, t.Elem())
}
