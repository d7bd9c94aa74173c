// Package decode is the agent that turns a source's bytes into records. It is given
// its format, and knows none by name.
package decode

import (
	"errors"
	"time"

	"github.com/weir/weir/internal/config/suggest"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/record/message"
	"github.com/weir/weir/internal/record/wrapping"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Settings configures the decode agent.
type Settings struct {
	Format  format.Format `yaml:"format" shorthand:"true" required:"true" doc:"The format of the source: a built-in name, or a format file."`
	Type    string        `yaml:"type" doc:"The type of the records, unless the format has its own."`
	Columns []string      `yaml:"columns" doc:"The names of the columns in order, for a file that does not name them."`

	format.ReadOptions `yaml:",inline"`
}

// Factory makes decode agents.
var Factory = agent.Define("decode", func(s Settings) *decoder { return &decoder{settings: s} }).
	WithSummary("Turns a source's bytes into records.")

type decoder struct {
	settings Settings
	decoder  format.Decoder
	// framed means that its input is messages.
	framed bool
}

// ReadMessages implements [message.Receiver].
func (d *decoder) ReadMessages() { d.framed = true }

// NeedsMessages implements [message.Demander].
func (d *decoder) NeedsMessages() bool { return d.settings.Format.NewMessageEncoder != nil }

func (d *decoder) Configure(c agent.Config) error {
	chosen := d.settings.Format
	routes := chosen.OwnRoutes()
	var own *udr.Type
	if len(routes) > 0 {
		own = routes[0].Type
	}
	declared, typeErr := d.declaredType(c.System().Types(), own)
	if own == nil {
		routes = format.MainRoute(declared)
	}
	for i, route := range routes {
		if i == 0 {
			route.Name = agent.MainRoute
		}
		c.Output(route.Name, route.Type)
	}
	if chosen.NewDecoder == nil {
		return errors.Join(typeErr, agent.Mistakef("format", "the format %s can only be written", chosen.Name))
	}
	if own == nil && d.settings.Type == "" {
		typeErr = agent.Mistakef("type", "the format %s needs a type: declare the fields under types, and set type to its name", chosen.Name)
	}
	options := d.settings.ReadOptions
	options.Columns = d.settings.Columns
	options.Unrelated = c.Workflow().IsRealtime()
	var optionsErr error
	d.decoder, optionsErr = chosen.NewDecoder(declared, options)
	if d.NeedsMessages() && !d.framed && options.Unrelated {
		optionsErr = errors.Join(optionsErr, agent.Mistakef("format", "%s sets confluent, so it needs whole messages, as from kafka", chosen.Name))
	}
	if connected, may := d.decoder.(format.Connected); may {
		optionsErr = errors.Join(optionsErr, connected.Connect(c))
	}
	return errors.Join(typeErr, optionsErr)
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
	if d.framed {
		return message.NewReader(in, d.decoder)
	}
	return d.decoder.Decode(in, resume)
}

// TraceKey implements [plan.Traceable].
func (d *decoder) TraceKey() string {
	if key := d.settings.Format.TraceKey; key != nil {
		return key()
	}
	return ""
}

// ReadLoneItems implements [plan.LoneItemReader].
func (d *decoder) ReadLoneItems() { d.settings.LoneItems = true }

// PersonalFields returns those that the format marks.
func (d *decoder) PersonalFields() []string {
	if personal := d.settings.Format.Personal; personal != nil {
		return personal()
	}
	return nil
}

// LocalZones implements [plan.LocalTimeReader].
func (d *decoder) LocalZones() []*time.Location {
	if zoned, reads := d.decoder.(format.Zoned); reads && zoned.Zone() != nil {
		return []*time.Location{zoned.Zone().Location()}
	}
	return nil
}

// Goal implements [wrapping.Reader].
func (d *decoder) Goal() wrapping.Goal { return d.settings.Format.Unwrapping() }
