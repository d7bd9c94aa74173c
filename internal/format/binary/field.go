package binary

import (
	"slices"
	"strconv"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/format/records"
	"github.com/weir/weir/internal/format/scalar"
	"github.com/weir/weir/pkg/udr"
)

// group is the fields of a record, or of a record within one.
type group struct {
	fields []*field
	tlv    *TLVSettings // nil if the fields come in order
	keys   []key
}

// key is a field that tells its record type from others, so its place must be known beforehand.
type key struct {
	*field
	bitOffset int
}

type field struct {
	*records.Field
	form   form
	little bool
	inner  *group

	bits int
	// width is that of an item, and count that of a list's items. Either may be unset.
	width, count extent
	when         records.Condition
	tag          int
}

// extent is how a number of bytes or of items is known. At most one of its fields is set.
type extent struct {
	constant int
	size     *records.Size
	prefix   int // the width of the number, which comes first
	rest     bool
}

func (e extent) isSet() bool { return e != extent{} }

// compileGroup adds the fields to g. bounded means that the end of the group is known.
func (s *syntax) compileGroup(g *records.Group, fields config.Map[FieldSettings], tlv *TLVSettings, bounded bool) *group {
	compiled := &group{tlv: tlv}
	if tlv != nil {
		checkPrefix(g.Place, "tlv.tag_width", tlv.TagWidth)
		checkPrefix(g.Place, "tlv.length_width", tlv.LengthWidth)
	}
	bits := 0
	for i, entry := range fields {
		f := s.compileField(g, entry.Key, entry.Value, tlv != nil, bounded)
		compiled.checkTag(f, entry.Value.Tag)
		bits += f.bits
		if bits%8 != 0 && (i == len(fields)-1 || fields[i+1].Value.Bits == 0) {
			f.Mistakef("bits", "the bit fields end %d bits short of a whole byte; add padding", 8-bits%8)
			bits = 0
		}
		compiled.fields = append(compiled.fields, f)
	}
	return compiled
}

func (s *syntax) compileField(g *records.Group, name string, given FieldSettings, tagged, bounded bool) *field {
	f := &field{little: given.ByteOrder == "little" || given.ByteOrder == "" && s.little, bits: given.Bits}
	if given.Width == "" && given.LengthPrefix == 0 && (tagged || given.TLV != nil) {
		given.Width = "rest"
	}
	bounded = bounded || tagged
	f.when = g.Condition(g.Within("fields."+name+".when"), given.When)
	inner := g.Nest(name, len(given.Fields))
	if inner != nil {
		f.inner = s.compileGroup(inner, given.Fields, given.TLV, bounded || given.Width != "" || given.LengthPrefix != 0)
	}
	f.Field = g.Add(name, given.FieldSettings, inner)
	f.width = compileExtent(g, f, "width", given.Width, "length_prefix", given.LengthPrefix)
	f.count = compileExtent(g, f, "count", given.Count, "count_prefix", given.CountPrefix)
	f.form = chooseForm(f, given)
	f.check(given, tagged, bounded)
	return f
}

func compileExtent(g *records.Group, f *field, setting, text, prefixSetting string, prefix int) extent {
	constant, err := strconv.Atoi(text)
	switch {
	case prefix != 0 && text != "":
		f.Mistakef(setting, "set %s or %s, not both", setting, prefixSetting)
	case prefix != 0:
		checkPrefix(f.Place, prefixSetting, prefix)
		return extent{prefix: prefix}
	case text == "" || text == "rest":
		return extent{rest: text == "rest"}
	case err != nil:
		return extent{size: g.Size(f.Field, setting, text)}
	case constant < 1 || constant > maxRecord:
		f.Mistakef(setting, "expected 1 to %d, not %d", maxRecord, constant)
	}
	return extent{constant: max(constant, 1)}
}

func (f *field) check(given FieldSettings, tagged, bounded bool) {
	places, _ := f.Item.Scale()
	for _, rule := range []struct {
		broken           bool
		setting, message string
	}{
		{f.inner == nil && !scalar.Fits(f.Item), "type", "a field is a single value, a record, or a list of either"},
		{f.inner == nil && !f.width.isSet() && f.bits == 0, "", "the field needs width, bits or length_prefix"},
		{f.inner == nil && given.TLV != nil, "tlv", "tlv needs fields"},
		{f.inner != nil && given.As != "", "as", "as is only for a single value"},
		{f.bits < 0 || f.bits > 64, "bits", "expected 1 to 64 bits"},
		{f.bits != 0 && (f.width.isSet() || f.IsList() || f.inner != nil || len(given.When) > 0), "bits", "a bit field is a single value, with no width, tag or when"},
		{f.bits != 0 && !f.form.isInteger() && !f.IsPadding(), "bits", "a bit field is unsigned or signed"},
		{f.IsList() && !tagged && !f.count.isSet(), "", "a list needs count or count_prefix"},
		{(!f.IsList() || tagged) && f.count.isSet(), "", "count and count_prefix are only for a list that has no tag"},
		{(f.width.rest || f.count.rest) && !bounded, "", "nothing says where the rest ends; give the records a length or a frame, or this field a width"},
		{len(given.When) > 0 && (tagged || !f.Optional && !f.IsList() && !f.IsPadding()), "when", "when is for an optional field, a list or padding that has no tag"},
		{tagged && f.width.size != nil, "width", "tagged fields come in any order, so the width of one cannot depend on another"},
		{places > 0 && !given.ImpliedPoint && f.form != text, "type", "these bytes hold no decimal mark; set implied_point: true"},
		{f.form.isInteger() && f.width.constant > maxInteger, "width", "a number takes at most 16 bytes"},
		{f.form == float && f.width.constant != 4 && f.width.constant != 8, "width", "a float has a width of 4 or 8"},
	} {
		if rule.broken {
			f.Mistakef(rule.setting, "%s", rule.message)
		}
	}
}

func chooseForm(f *field, given FieldSettings) form {
	if given.As != "" {
		return form(given.As)
	}
	switch f.Item.Kind() {
	case udr.KindString, udr.KindDuration:
		if f.IsPadding() && !f.IsKey() {
			return raw
		}
		return text
	case udr.KindFloat:
		return float
	case udr.KindIP:
		return address
	case udr.KindBytes, udr.KindRecord:
		return raw
	}
	return unsigned
}

func (g *group) checkTag(f *field, tag *int) {
	switch {
	case g.tlv == nil && tag == nil:
	case g.tlv == nil:
		f.Mistakef("tag", "a tag is only for a field within one that has tlv")
	case tag == nil:
		f.Mistakef("", "a field within a tlv needs a tag")
	case *tag < 0 || *tag>>(8*min(max(g.tlv.TagWidth, 1), maxPrefix)) != 0:
		f.Mistakef("tag", "the tag %d does not fit tag_width", *tag)
	case slices.ContainsFunc(g.fields, func(other *field) bool { return other.tag == *tag }):
		f.Mistakef("tag", "another field has the tag %d", *tag)
	default:
		f.tag = *tag
	}
}

func (g *group) placeKeys() {
	offset, fixed := 0, true
	for _, f := range g.fields {
		fixed = fixed && len(f.when) == 0 && !f.IsList() && (f.bits != 0 || f.width.constant != 0)
		if f.IsKey() && !fixed {
			f.Mistakef("value", "a field with a value, and all before it, must have a constant width")
		} else if f.IsKey() {
			g.keys = append(g.keys, key{f, offset})
		}
		offset += f.bitSize()
	}
}

// bitSize is for a field of constant size.
func (f *field) bitSize() int { return f.bits + 8*f.width.constant }
