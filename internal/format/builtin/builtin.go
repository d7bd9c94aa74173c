// Package builtin holds the formats that come with weir as format files. It has no
// code that is particular to any of them.
package builtin

import (
	"embed"
	"sync"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/delimited"
	"github.com/weir/weir/internal/format/keyvalue"
	"github.com/weir/weir/internal/record/wrapping"
	"github.com/weir/weir/pkg/udr"
)

//go:embed *.yaml
var files embed.FS

// The formats.
var (
	Asterisk     = load("asterisk", "csv")
	CUCM         = load("cucm", "csv")
	FreeSWITCH   = load("freeswitch", "csv")
	NEM12        = load("nem12", "csv")
	RADIUSDetail = load("radius-detail", "detail")
)

// load compiles a file only once it is used, since most commands need one at most.
func load(name, extension string) format.Format {
	compiled := sync.OnceValue(func() format.Format {
		content, err := files.ReadFile(name + ".yaml")
		if err != nil {
			panic(err)
		}
		f, err := format.Catalog{Kinds: []format.Kind{delimited.Kind, keyvalue.Kind}}.Parse(name+".yaml", content)
		if err != nil {
			panic(err)
		}
		return f
	})
	return format.Format{
		Name: name, Extension: extension, Goal: wrapping.Text,
		NewDecoder: func(t *udr.Type, o format.ReadOptions) (format.Decoder, error) { return compiled().NewDecoder(t, o) },
		NewEncoder: func(t *udr.Type, o format.WriteOptions) (format.Encoder, error) { return compiled().NewEncoder(t, o) },
		TraceKey:   func() string { return compiled().TraceKey() },
		Personal:   func() []string { return compiled().Personal() },
	}
}
