// Package binary reads and writes records whose fields are bytes and bits. It knows
// nothing of what the fields mean.
package binary

import (
	"encoding/hex"
	"strconv"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/charset"
	"github.com/weir/weir/internal/format/lines"
	"github.com/weir/weir/internal/format/records"
)

// Limits far above real use.
const (
	maxRecord = lines.MaxRecord
	// maxItems is for all the lists of a record, whose items take more memory than bytes.
	maxItems = 100_000
	// maxPrefix is the most bytes in a length, a count or a tag.
	maxPrefix = 4
)

// Kind is the format files whose records are binary.
var Kind = format.Kind{Name: "binary", NewDefinition: func() format.Definition { return new(Definition) }}

// Definition is a format file of the kind binary.
type Definition struct {
	ByteOrder string         `yaml:"byte_order" default:"big" enum:"big,little" doc:"Which end of a number comes first."`
	Length    int            `yaml:"length" doc:"The bytes in each record, if all have the same."`
	Frame     *FrameSettings `yaml:"frame" doc:"Where each record says how long it is."`
	Filler    []string       `yaml:"filler" doc:"The bytes, in hex, that may stand between records. No record may start with one."`
	Encoding  string         `yaml:"encoding" doc:"The encoding of text, such as windows-1252 or, for EBCDIC, IBM037: UTF-8 unless set."`

	records.FileSettings `yaml:",inline"`

	Records config.Map[RecordSettings] `yaml:"records" required:"true" doc:"The record types, by name."`
}

// FrameSettings describe the length within each record. No field takes its bytes.
type FrameSettings struct {
	Width  int    `yaml:"width" shorthand:"true" required:"true" doc:"How many bytes the length takes."`
	After  int    `yaml:"after" doc:"How many bytes of the record come before the length."`
	Counts string `yaml:"counts" default:"rest" enum:"rest,all" doc:"Whether the length is that of what follows it, or of the whole record."`
}

// RecordSettings describe one type of record.
type RecordSettings struct {
	records.RecordSettings `yaml:",inline"`

	Fields config.Map[FieldSettings] `yaml:"fields" required:"true" doc:"The fields, in order."`
}

// FieldSettings describe one field. In a list, all but when and the counts describe an item.
type FieldSettings struct {
	records.FieldSettings `yaml:",inline"`

	As        string `yaml:"as" enum:"unsigned,signed,bcd,tbcd,packed,text" doc:"How the bytes encode the value. Unless set, a number, a time or a bool is unsigned, a string is text, and a float, an ip or bytes are themselves."`
	ByteOrder string `yaml:"byte_order" enum:"big,little" doc:"Which end of this number comes first, if not as in the file's others."`

	Width        string `yaml:"width" doc:"How many bytes the value takes: a number, an earlier field, a sum such as size - 2, or rest."`
	Bits         int    `yaml:"bits" doc:"How many bits the value takes, from the highest of a byte down."`
	LengthPrefix int    `yaml:"length_prefix" doc:"The value follows its length, which takes this many bytes."`
	Count        string `yaml:"count" doc:"How many items this list has, written as a width is."`
	CountPrefix  int    `yaml:"count_prefix" doc:"The items of this list follow their number, which takes this many bytes."`

	When config.Map[string] `yaml:"when" doc:"This optional field is there only if these earlier ones match these patterns."`

	Fields config.Map[FieldSettings] `yaml:"fields" doc:"The fields within this record."`
	TLV    *TLVSettings              `yaml:"tlv" doc:"The fields within come in any order, each as a tag, a length and a value."`
	Tag    *int                      `yaml:"tag" doc:"The tag of a field within a tlv. In a list, the tag repeats."`
}

// TLVSettings describe the head of each tagged field.
type TLVSettings struct {
	TagWidth    int    `yaml:"tag_width" default:"1" doc:"How many bytes a tag takes."`
	LengthWidth int    `yaml:"length_width" default:"1" doc:"How many bytes a length takes."`
	Counts      string `yaml:"counts" default:"rest" enum:"rest,all" doc:"Whether a length is that of the value, or takes in the tag and itself."`
}

// syntax is a compiled definition.
type syntax struct {
	name    string
	little  bool
	length  int
	frame   *FrameSettings
	filler  [256]bool
	charset charset.Charset
	types   []*group // by record type
}

// isFramed reports whether the end of a record is known without reading its fields.
func (s *syntax) isFramed() bool { return s.length > 0 || s.frame != nil }

// Compile implements [format.Definition].
func (d *Definition) Compile(name string) (format.Format, error) {
	file := records.NewFile(name, d.FileSettings)
	encoding, err := charset.Find(d.Encoding)
	file.Note(err)
	s := &syntax{name: name, little: d.ByteOrder == "little", length: d.Length, frame: d.Frame, charset: encoding}
	d.checkFraming(file.Place)
	for i, text := range d.Filler {
		if filler, err := hex.DecodeString(text); err == nil && len(filler) == 1 {
			s.filler[filler[0]] = true
		} else {
			file.Mistakef("filler."+strconv.Itoa(i), "expected one byte in hex, such as FF, not %q", text)
		}
	}
	for _, entry := range d.Records {
		g := s.compileGroup(&file.Add(entry.Key, entry.Value.RecordSettings).Group, entry.Value.Fields, nil, s.isFramed())
		g.placeKeys()
		s.types = append(s.types, g)
	}
	return file.Format(records.Syntax{Extension: "bin", NewOpener: s.newOpener, NewWriter: s.newWriter})
}

func (d *Definition) checkFraming(at records.Place) {
	if d.Length < 0 || d.Length > maxRecord {
		at.Mistakef("length", "expected 1 to %d bytes, not %d", maxRecord, d.Length)
	}
	if d.Frame == nil {
		return
	}
	checkPrefix(at, "frame.width", d.Frame.Width)
	if d.Frame.After < 0 || d.Frame.After > maxRecord {
		at.Mistakef("frame.after", "expected 0 to %d bytes, not %d", maxRecord, d.Frame.After)
	}
	if d.Length != 0 {
		at.Mistakef("length", "records have a length or a frame, not both")
	}
}

func checkPrefix(at records.Place, setting string, width int) {
	if width < 1 || width > maxPrefix {
		at.Mistakef(setting, "expected 1 to %d bytes, not %d", maxPrefix, width)
	}
}
