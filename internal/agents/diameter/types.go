package diameter

import (
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"math"
	"net/netip"
	"strconv"
	"time"
	"unicode/utf8"
)

// valueFormat writes in hex what does not fit its type, so that no byte is lost.
type valueFormat func(dst, data []byte) []byte

var formats = map[string]valueFormat{
	"Grouped": nil, "Address": appendAddress, "Time": sized(4, appendTime),
	"OctetString": appendText, "UTF8String": appendText, "DiameterIdentity": appendText, "DiameterURI": appendText, "IPFilterRule": appendText,
	"Integer32": sized(4, appendSigned), "Integer64": sized(8, appendSigned), "Enumerated": sized(4, appendSigned),
	"Unsigned32": sized(4, appendUnsigned), "Unsigned64": sized(8, appendUnsigned),
	"Float32": sized(4, appendFloat), "Float64": sized(8, appendFloat),
}

func sized(size int, format valueFormat) valueFormat {
	return func(dst, data []byte) []byte {
		if len(data) != size {
			return appendHex(dst, data)
		}
		return format(dst, data)
	}
}

func bigEndian(data []byte) uint64 {
	if len(data) == 4 {
		return uint64(binary.BigEndian.Uint32(data))
	}
	return binary.BigEndian.Uint64(data)
}

func appendUnsigned(dst, data []byte) []byte { return strconv.AppendUint(dst, bigEndian(data), 10) }

func appendSigned(dst, data []byte) []byte {
	unused := 64 - 8*len(data)
	return strconv.AppendInt(dst, int64(bigEndian(data)<<unused)>>unused, 10)
}

func appendFloat(dst, data []byte) []byte {
	number := math.Float64frombits(bigEndian(data))
	if len(data) == 4 {
		number = float64(math.Float32frombits(uint32(bigEndian(data))))
	}
	if math.IsNaN(number) || math.IsInf(number, 0) {
		return appendHex(dst, data)
	}
	return strconv.AppendFloat(dst, number, 'g', -1, 8*len(data))
}

// appendTime reads seconds since 1900, which start again in 2036.
func appendTime(dst, data []byte) []byte {
	const from1900To1970 = 2_208_988_800
	seconds := int64(bigEndian(data))
	if seconds < 1<<31 {
		seconds += 1 << 32
	}
	return appendInstant(dst, time.Unix(seconds-from1900To1970, 0))
}

func appendInstant(dst []byte, t time.Time) []byte {
	return append(t.UTC().AppendFormat(append(dst, '"'), time.RFC3339), '"')
}

// The families of an address.
const (
	familyIPv4 = 1
	familyIPv6 = 2
	familyE164 = 8
)

func appendAddress(dst, data []byte) []byte {
	if len(data) < 2 {
		return appendHex(dst, data)
	}
	family := binary.BigEndian.Uint16(data)
	switch ip, _ := netip.AddrFromSlice(data[2:]); {
	case family == familyIPv4 && ip.Is4(), family == familyIPv6 && ip.Is6():
		return append(ip.AppendTo(append(dst, '"')), '"')
	case family == familyE164:
		return appendText(dst, data[2:])
	}
	if ip, isBare := netip.AddrFromSlice(data); isBare { // as in the AVPs that come from RADIUS
		return append(ip.AppendTo(append(dst, '"')), '"')
	}
	return appendHex(dst, data)
}

// appendText writes in hex what is no text, and what would pass for hex, so that no two values meet.
func appendText(dst, data []byte) []byte {
	isPlain := true
	for _, c := range data {
		if c < ' ' && c != '\t' && c != '\r' && c != '\n' {
			return appendHex(dst, data)
		}
		isPlain = isPlain && c >= ' ' && c != '"' && c != '\\'
	}
	switch {
	case !utf8.Valid(data) || len(data) >= len(hexPrefix) && string(data[:len(hexPrefix)]) == hexPrefix:
		return appendHex(dst, data)
	case isPlain:
		return append(append(append(dst, '"'), data...), '"')
	}
	quoted, _ := json.Marshal(string(data)) // a string cannot fail
	return append(dst, quoted...)
}

func appendHex(dst, data []byte) []byte {
	return append(hex.AppendEncode(append(dst, `"`+hexPrefix...), data), '"')
}
