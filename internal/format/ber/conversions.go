package ber

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weir/weir/internal/config/suggest"
	"github.com/weir/weir/internal/format/asn1"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Conversions say what bytes mean, which a module tells only in its comments. Each
// lists types, or fields as Type.field.
type Conversions struct {
	Text            []string `yaml:"text" doc:"Bytes that are a string."`
	BCD             []string `yaml:"bcd" doc:"Digits, the high half of each byte first, as in TAP."`
	TBCD            []string `yaml:"tbcd" doc:"Digits, the low half of each byte first, as in 3GPP's IMSI."`
	Address         []string `yaml:"address" doc:"An AddressString: one byte for the nature of the number, then TBCD."`
	DirectoryNumber []string `yaml:"directory_number" doc:"A BCDDirectoryNumber: one or two bytes, then TBCD."`
	Timestamp       []string `yaml:"timestamp" doc:"A TimeStamp of TS 32.298."`
	IP              []string `yaml:"ip" doc:"An IP address of 4 or 16 bytes."`
	Unsigned        []string `yaml:"unsigned" doc:"A number that is never negative, whatever its first bit."`
}

// conversion is one type or field that a definition lists.
type conversion struct {
	setting, target string
	codec           codec
	// used and misfit are what the compiler found.
	used   bool
	misfit string
}

type field struct {
	owner *asn1.Body
	name  string
}

// conversions finds the conversion of a type or a field.
type conversions struct {
	all     []*conversion
	byType  map[string]*conversion
	byField map[field]*conversion
	// typesMet are the names that a conversion could have had.
	typesMet map[string]bool
}

func (c Conversions) list() (all []*conversion) {
	add := func(name string, targets []string, c codec) {
		c.segment = octetSegment
		for i, target := range targets {
			all = append(all, &conversion{setting: fmt.Sprintf("convert.%s.%d", name, i), target: target, codec: c})
		}
	}
	add("text", c.Text, textCodec)
	add("bcd", c.BCD, bcd.codec())
	add("tbcd", c.TBCD, tbcd.codec())
	add("address", c.Address, codec{typ: udr.StringType, decode: decodeAddress, encode: encodeAddress})
	add("directory_number", c.DirectoryNumber, codec{typ: udr.StringType, decode: decodeDirectoryNumber, encode: encodeAddress})
	add("timestamp", c.Timestamp, codec{typ: udr.TimeType, decode: decodeTimestamp, encode: encodeTimestamp})
	add("ip", c.IP, codec{typ: udr.IPType, decode: decodeIP, encode: encodeIP})
	add("unsigned", c.Unsigned, codec{typ: udr.IntType, decode: decodeUnsigned, encode: encodeUnsigned})
	return all
}

func (c Conversions) resolve(schema *asn1.Schema) (found *conversions, mistakes []error) {
	found = &conversions{byType: map[string]*conversion{}, byField: map[field]*conversion{}, typesMet: map[string]bool{}}
	for _, listed := range c.list() {
		if err := found.add(listed, schema); err != nil {
			mistakes = append(mistakes, inSetting(listed.setting, err))
		}
	}
	return found, mistakes
}

func (c *conversions) add(listed *conversion, schema *asn1.Schema) error {
	if slices.ContainsFunc(c.all, func(other *conversion) bool { return other.target == listed.target }) {
		return fmt.Errorf("%s is listed twice", listed.target)
	}
	if strings.Contains(listed.target, ".") {
		owner, name, err := schema.Owner(listed.target)
		if err == nil {
			_, err = owner.Field(name)
		}
		if err != nil {
			return err
		}
		c.byField[field{owner, name}] = listed
	} else {
		c.byType[listed.target] = listed
	}
	c.all = append(c.all, listed)
	return nil
}

// choose returns the most particular conversion: the field's, or else that of the outermost name.
func (c *conversions) choose(chosen *conversion, typeNames []string) *conversion {
	if chosen != nil {
		chosen.used = true
	}
	for _, name := range typeNames {
		c.typesMet[name] = true
		if listed := c.byType[name]; listed != nil {
			listed.used = true
			if chosen == nil {
				chosen = listed
			}
		}
	}
	return chosen
}

// codecFor returns the codec with which values of t are converted, if they can be.
func (c *conversion) codecFor(t *asn1.Type) (converted codec, fits bool) {
	converted = c.codec
	isNumber := converted.typ == udr.IntType
	switch {
	case t.Kind == asn1.Integer && isNumber:
		converted.segment = 0
	case t.Kind != asn1.OctetString && t.Kind != asn1.CharacterString && (t.Kind != asn1.Unresolved || t.Tag == 0):
		c.misfit = t.Name
		return codec{}, false
	case isNumber:
		converted.encode = nil // the number does not say how many bytes it had
	}
	return converted, true
}

// check reports the conversions that had no effect on the type named top.
func (c *conversions) check(top string) (mistakes []error) {
	for _, listed := range c.all {
		if listed.misfit != "" {
			mistakes = append(mistakes, agent.Mistakef(listed.setting, "%s cannot be converted, since it is not known to be an OCTET STRING; override the field", listed.misfit))
		} else if !listed.used {
			hint := suggest.Hint(listed.target, slices.Sorted(maps.Keys(c.typesMet)))
			mistakes = append(mistakes, agent.Mistakef(listed.setting, "%s holds no %s%s", top, listed.target, hint))
		}
	}
	return mistakes
}
