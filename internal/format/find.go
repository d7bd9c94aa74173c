package format

import (
	"github.com/weir/weir/internal/suggest"
	"github.com/weir/weir/pkg/agent"
)

// Find returns the format that a format setting names. If none has that name, it
// returns a mistake together with the closest format, or else the zero Format, so
// that checking can go on.
func Find(name string, formats []Format) (Format, error) {
	byName := make(map[string]Format, len(formats))
	names := make([]string, len(formats))
	for i, f := range formats {
		byName[f.Name], names[i] = f, f.Name
	}
	if f, found := byName[name]; found {
		return f, nil
	}
	closest, _ := suggest.Closest(name, names)
	return byName[closest], agent.Mistakef("format", "unknown format %q%s", name, suggest.Hint(name, names))
}
