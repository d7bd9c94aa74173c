package radius

import (
	"encoding/hex"
	"fmt"
	"net/netip"
	"strconv"
	"time"

	"layeh.com/radius"
	"layeh.com/radius/dictionary"
	"layeh.com/radius/rfc2865"
)

// vendors holds what the dictionaries say, by each vendor's number.
type vendors map[uint64]vendor

type vendor struct {
	// An attribute starts with its type and its length. With no length, it takes all that follows.
	typeBytes, lengthBytes int
	attributes             map[uint64]*dictionary.Attribute
}

const (
	vendorBytes = 4
	// maxTag is the highest first byte that is a tag, by RFC 2868.
	maxTag = 0x1f
)

func (all vendors) add(declared *dictionary.Vendor) {
	v, known := all[uint64(declared.Number)]
	if !known {
		v.attributes = map[uint64]*dictionary.Attribute{}
	}
	v.typeBytes = declared.GetTypeOctets()
	v.lengthBytes = declared.GetLengthOctets()
	for _, attribute := range declared.Attributes {
		if len(attribute.OID) == 1 {
			v.attributes[uint64(attribute.OID[0])] = attribute
		}
	}
	all[uint64(declared.Number)] = v
}

// byName returns the values of the vendors' attributes that have names, in the order in which they came.
func (all vendors) byName(attributes radius.Attributes) map[string][]string {
	if len(all) == 0 {
		return nil
	}
	named := map[string][]string{}
	for _, a := range attributes {
		if a.Type != rfc2865.VendorSpecific_Type || len(a.Attribute) <= vendorBytes {
			continue
		}
		if v, known := all[unsigned(a.Attribute[:vendorBytes])]; known {
			v.collect(named, a.Attribute[vendorBytes:])
		}
	}
	return named
}

// collect stops at an attribute whose length is wrong.
func (v vendor) collect(named map[string][]string, rest []byte) {
	head := v.typeBytes + v.lengthBytes
	for len(rest) >= head {
		size := len(rest)
		if v.lengthBytes > 0 {
			size = int(unsigned(rest[v.typeBytes:head]))
		}
		if size < head || size > len(rest) {
			return
		}
		if attribute := v.attributes[unsigned(rest[:v.typeBytes])]; attribute != nil {
			name, value := untag(attribute, rest[head:size])
			named[name] = append(named[name], formatValue(attribute, value))
		}
		rest = rest[size:]
	}
}

// untag moves a value's tag to the end of its name.
func untag(attribute *dictionary.Attribute, value []byte) (name string, _ []byte) {
	if !attribute.HasTag() || len(value) == 0 || value[0] > maxTag {
		return attribute.Name, value
	}
	name = attribute.Name
	if value[0] > 0 {
		name = fmt.Sprint(name, ":", value[0])
	}
	if attribute.Type == dictionary.AttributeInteger { // whose first byte the tag has taken
		return name, append([]byte{0}, value[1:]...)
	}
	return name, value[1:]
}

var unsignedBytes = map[dictionary.AttributeType]int{
	dictionary.AttributeByte: 1, dictionary.AttributeShort: 2, dictionary.AttributeInteger: 4, dictionary.AttributeInteger64: 8,
}

// formatValue gives in hex what has no other form, or the wrong size for its type.
func formatValue(attribute *dictionary.Attribute, value []byte) string {
	kind := attribute.Type
	address, isAddress := netip.AddrFromSlice(value)
	switch {
	case attribute.FlagEncrypt.Valid:
	case kind == dictionary.AttributeString:
		return textOf(value)
	case len(value) > 0 && len(value) == unsignedBytes[kind]:
		return strconv.FormatUint(unsigned(value), 10)
	case kind == dictionary.AttributeSigned && len(value) == 4:
		return strconv.Itoa(int(int32(unsigned(value))))
	case kind == dictionary.AttributeDate && len(value) == 4:
		return time.Unix(int64(unsigned(value)), 0).UTC().Format(time.RFC3339)
	case isAddress && (kind == dictionary.AttributeIPAddr || kind == dictionary.AttributeIPv6Addr):
		return address.String()
	}
	return hexPrefix + hex.EncodeToString(value)
}

func unsigned(bigEndian []byte) (n uint64) {
	for _, b := range bigEndian {
		n = n<<8 | uint64(b)
	}
	return n
}
