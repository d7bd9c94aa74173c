// Package ber reads and writes the records of an ASN.1 module in BER and DER (X.690),
// with the frames, filler and envelopes that equipment puts round them. It knows no
// module by name.
package ber

import (
	"errors"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/asn1"
	"github.com/weir/weir/internal/format/localtime"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Kind is the kind of format file that a [Definition] fills.
var Kind = format.Kind{Name: "ber", NewDefinition: func() format.Definition { return new(Definition) }}

// Definition says which type of a module a file holds, and how.
type Definition struct {
	Module []agent.Path `yaml:"module" required:"true" doc:"The ASN.1 modules: files, or folders of .asn and .asn1 files."`
	Type   string       `yaml:"type" required:"true" doc:"The type of the values in a file, as Type or Module.Type."`

	Each  string             `yaml:"each" doc:"The path of a list within the value, whose items are the records."`
	Carry config.Map[string] `yaml:"carry" doc:"Fields to add to each record: a name, and the path of a value before the list."`
	Count string             `yaml:"count" doc:"The path of the number of records, which is checked."`

	Sequence *Sequence          `yaml:"sequence" doc:"Where a written file has its own number."`
	Written  []string           `yaml:"written" doc:"The paths at which it has the time of its writing."`
	Sums     config.Map[string] `yaml:"sums" doc:"Ints to add to each record: a name, and the path at which a written file has their sum."`
	Earliest string             `yaml:"earliest" doc:"The path at which it has the earliest of its records' field time."`
	Latest   string             `yaml:"latest" doc:"The path at which it has the latest."`

	Override config.Map[string] `yaml:"override" doc:"Fields to add or replace: Type.field, and what would follow its name in the module."`
	Convert  Conversions        `yaml:"convert" doc:"What bytes mean, by type or by Type.field."`

	Framing    string    `yaml:"framing" enum:"ts32297" doc:"The standard that the headers of the file and its records follow."`
	Producer   *Producer `yaml:"producer" doc:"What to write in the headers of TS 32.297."`
	FileHeader int       `yaml:"file_header" doc:"The bytes of a vendor's header at the start of the file."`
	Frame      *Frame    `yaml:"frame" doc:"A vendor's header before each record."`
	Filler     []string  `yaml:"filler" doc:"The bytes, in hex, that may fill the space between records."`
}

// Compile implements [format.Definition].
func (d *Definition) Compile(string) (format.Format, error) {
	p := new(plan)
	mistakes := []error{p.setFraming(d)}
	var warnings config.Report
	if top, c, err := d.compileType(); top == nil {
		mistakes = append(mistakes, err)
	} else {
		mistakes = append(mistakes, err, p.setRecords(d, top, c))
		warnings = c.warnings
	}
	if err := errors.Join(mistakes...); err != nil {
		return format.Format{}, err
	}
	compiled := format.Format{NewDecoder: p.newDecoder, NewEncoder: p.newEncoder, Warnings: warnings}
	if _, hasMark := p.typ.Index("correction"); !hasMark {
		compiled.NoCorrections = "the module has no field correction to mark a reversal by; settle the difference as you have agreed with the receiver"
	}
	return compiled, nil
}

// compileType returns a node if the type could be found, whatever else is wrong.
func (d *Definition) compileType() (*node, *compiler, error) {
	paths := make([]string, len(d.Module))
	for i, path := range d.Module {
		paths[i] = string(path)
	}
	if len(paths) == 0 {
		return nil, nil, agent.Mistakef("module", "name the file or folder of the ASN.1 modules")
	}
	schema, err := asn1.Load(paths...)
	if err != nil {
		return nil, nil, inSetting("module", err)
	}
	top, err := schema.Type(d.Type)
	if err != nil {
		return nil, nil, inSetting("type", err)
	}
	var mistakes []error
	for _, override := range d.Override {
		if err := schema.Override(override.Key, override.Value); err != nil {
			mistakes = append(mistakes, inSetting("override."+override.Key, err))
		}
	}
	if len(mistakes) > 0 {
		return nil, nil, errors.Join(mistakes...)
	}
	conversions, mistakes := d.Convert.resolve(schema)
	c := &compiler{conversions: conversions, compiled: map[*asn1.Body]*node{}, typeNames: map[string]bool{}}
	n := c.node(top, nil)
	return n, c, errors.Join(append(append(mistakes, c.mistakes...), conversions.check(d.Type)...)...)
}

// inSetting places err at a setting, unless it has a place in a module.
func inSetting(setting string, err error) error {
	if _, placed := errors.AsType[*agent.Mistake](err); placed || err == nil {
		return err
	}
	return agent.Mistakef(setting, "%v", err)
}

func (p *plan) newDecoder(t *udr.Type, options format.ReadOptions) (format.Decoder, error) {
	zone, zoneErr := localtime.Load(options.Timezone)
	options.Timezone = ""
	return decoder{p, zone}, errors.Join(inSetting("timezone", zoneErr), options.RefuseAll("BER", t, p.typ))
}

// Zone implements [format.Zoned].
func (d decoder) Zone() *localtime.Zone { return d.zone }
