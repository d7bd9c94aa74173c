// Package decode is the agent that turns a source's bytes into records. It is given
// its formats, and knows none by name.
package decode

import (
	"errors"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/suggest"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Settings configures the decode agent.
type Settings struct {
	Format  string   `yaml:"format" shorthand:"true" required:"true" doc:"The format of the source."`
	Type    string   `yaml:"type" doc:"The type of the records, unless the format has its own."`
	Columns []string `yaml:"columns" doc:"The names of the columns in order, for a file that does not name them."`

	format.ReadOptions `yaml:",inline"`
}

// Factory makes decode agents that read the given formats.
func Factory(formats ...format.Format) agent.Factory {
	return agent.Define("decode", func(s Settings) *decoder { return &decoder{settings: s, formats: formats} })
}

type decoder struct {
	settings Settings
	formats  []format.Format
	decoder  format.Decoder
}

func (d *decoder) Configure(c agent.Config) error {
	chosen, formatErr := format.Find(d.settings.Format, d.formats)
	own := ownType(chosen)
	declared, typeErr := d.declaredType(c.Types(), own)
	if own != nil {
		c.Output(agent.MainRoute, own)
	} else if declared != nil {
		c.Output(agent.MainRoute, declared)
	}
	if chosen.NewDecoder == nil {
		return errors.Join(formatErr, typeErr)
	}
	if own == nil && d.settings.Type == "" {
		typeErr = agent.Mistakef("type", "the format %s needs a type: declare the fields under types, and set type to its name", chosen.Name)
	}
	options := d.settings.ReadOptions
	options.Columns = d.settings.Columns
	var optionsErr error
	d.decoder, optionsErr = chosen.NewDecoder(declared, options)
	return errors.Join(formatErr, typeErr, optionsErr)
}

// ownType asks with no options, so that a mistake in them does not hide the type.
func ownType(f format.Format) *udr.Type {
	if f.NewDecoder == nil {
		return nil
	}
	plain, err := f.NewDecoder(nil, format.ReadOptions{})
	if err != nil {
		return nil
	}
	return plain.Type()
}

// declaredType returns the type that the settings name, or nil.
func (d *decoder) declaredType(types *udr.Registry, own *udr.Type) (*udr.Type, error) {
	name := d.settings.Type
	if t, found := types.Find(name); found {
		return t, nil
	}
	if name == "" || own != nil && name == own.String() {
		return nil, nil
	}
	mistake := agent.Mistakef("type", "unknown type %q%s", name, suggest.Hint(name, types.Names()))
	if closest, near := suggest.Closest(name, types.Names()); near && own == nil {
		t, _ := types.Find(closest)
		return t, mistake
	}
	return nil, mistake
}

func (d *decoder) Decode(in agent.Stream, resume []byte) agent.RecordReader {
	return d.decoder.Decode(in, resume)
}
