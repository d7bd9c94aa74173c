package format

import (
	"cmp"
	"errors"
	"reflect"

	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Adopt returns a format that a build has added.
func Adopt(own agent.Format) Format {
	f := Format{Name: own.Name, Extension: cmp.Or(own.Suffix, own.Name)}
	if own.NewDecoder != nil {
		f.NewDecoder = func(t *udr.Type, options ReadOptions) (Decoder, error) {
			t, err := chooseType(own, t)
			if err = errors.Join(err, refuseOptions(own.Name, options), noColumns(own.Name, "columns", len(options.Columns) > 0)); err != nil {
				return nil, err
			}
			decoder, err := own.NewDecoder(t)
			return ownDecoder{decoder, t}, err
		}
	}
	if own.NewEncoder != nil {
		f.NewEncoder = func(t *udr.Type, options WriteOptions) (Encoder, error) {
			t, err := chooseType(own, t)
			if err = errors.Join(err, refuseOptions(own.Name, options)); err != nil {
				return nil, err
			}
			return own.NewEncoder(t)
		}
	}
	return f
}

func chooseType(own agent.Format, given *udr.Type) (*udr.Type, error) {
	switch {
	case given == nil && own.Type == nil:
		return nil, agent.Mistakef("type", "the format %s needs a type: declare the fields under types, and set type to its name", own.Name)
	case given != nil && own.Type != nil && given != own.Type:
		return nil, agent.Mistakef("type", "the format %s holds %s records, not %s", own.Name, own.Type, given)
	}
	return cmp.Or(given, own.Type), nil
}

// refuseOptions returns a mistake for each that is set, since the format would not follow it.
func refuseOptions(format string, options any) (err error) {
	for field, value := range reflect.ValueOf(options).Fields() {
		if name := field.Tag.Get("yaml"); name != "-" && !value.IsZero() {
			err = errors.Join(err, agent.Mistakef(name, "the format %s has no setting %s; remove it", format, name))
		}
	}
	return err
}

type ownDecoder struct {
	agent.Decoder
	typ *udr.Type
}

func (d ownDecoder) Routes() []Route { return MainRoute(d.typ) }
