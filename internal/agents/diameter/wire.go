package diameter

import (
	"encoding/binary"
	"slices"
)

const (
	headerSize = 20
	// maxMessage is some fifty times a large request of an IMS.
	maxMessage = 1 << 20
	version    = 1
)

// The flags of a message, and those of an AVP.
const (
	flagRequest   = 0x80
	flagProxiable = 0x40
	flagError     = 0x20

	flagVendor    = 0x80
	flagMandatory = 0x40
)

// The commands.
const (
	capabilitiesExchange = 257
	accounting           = 271
	deviceWatchdog       = 280
	disconnectPeer       = 282
)

// The applications.
const (
	commonMessages = 0
	baseAccounting = 3
	relay          = 0xffffffff
)

// The AVPs of the base protocol that weir itself reads or writes.
const (
	codeEventTimestamp    = 55
	codeHostIPAddress     = 257
	codeAuthApplication   = 258
	codeAcctApplication   = 259
	codeVendorApplication = 260
	codeSessionID         = 263
	codeOriginHost        = 264
	codeSupportedVendor   = 265
	codeVendorID          = 266
	codeResult            = 268
	codeProductName       = 269
	codeDisconnectCause   = 273
	codeFailedAVP         = 279
	codeErrorMessage      = 281
	codeProxyInfo         = 284
	codeOriginRealm       = 296
	codeRecordType        = 480
	codeRecordNumber      = 485
)

// result is a Result-Code.
type result uint32

const (
	success                result = 2001
	commandUnsupported     result = 3001
	tooBusy                result = 3004
	applicationUnsupported result = 3007
	unknownPeer            result = 3010
	outOfSpace             result = 4002
	invalidAVPValue        result = 5004
	missingAVP             result = 5005
	avpOccursTooManyTimes  result = 5009
	noCommonApplication    result = 5010
	unsupportedVersion     result = 5011
	invalidAVPLength       result = 5014
	invalidMessageLength   result = 5015
)

func (r result) isProtocolError() bool { return r/1000 == 3 }

// refusal is why a request is not taken.
type refusal struct {
	result
	reason string
	// failed is the AVP to blame, whole, if there is one.
	failed []byte
}

func (r *refusal) Error() string { return r.reason }

// packet is a message with at least its header.
type packet []byte

func uint24(b []byte) int { return int(b[0])<<16 | int(b[1])<<8 | int(b[2]) }

func (p packet) length() int         { return uint24(p[1:]) }
func (p packet) isRequest() bool     { return p[4]&flagRequest != 0 }
func (p packet) command() int        { return uint24(p[5:]) }
func (p packet) application() uint32 { return binary.BigEndian.Uint32(p[8:]) }
func (p packet) body() []byte        { return p[headerSize:] }

// sealed sets the length.
func (p packet) sealed() packet {
	binary.BigEndian.PutUint32(p, version<<24|uint32(len(p)))
	return p
}

// avpID tells one kind of AVP from all others.
type avpID struct{ vendor, code uint32 }

type avp struct {
	avpID
	data []byte
}

type avps []avp

// parseAVPs returns those before the first whose length is wrong, and a refusal of that.
func parseAVPs(into avps, rest []byte) (avps, *refusal) {
	for len(rest) > 0 {
		var header [12]byte
		copy(header[:], rest)
		a := avp{avpID: avpID{code: binary.BigEndian.Uint32(header[:])}}
		start, end := 8, uint24(header[5:])
		if header[4]&flagVendor != 0 {
			start = 12
			a.vendor = binary.BigEndian.Uint32(header[8:])
		}
		if end < start || end > len(rest) {
			failed := slices.Clone(header[:start])
			copy(failed[5:], []byte{0, 0, byte(start)}) // so that the answer can be read
			return into, &refusal{invalidAVPLength, "the length of an AVP does not fit what holds it", failed}
		}
		a.data = rest[start:end]
		into = append(into, a)
		rest = rest[min(end+padding(end), len(rest)):]
	}
	return into, nil
}

func padding(length int) int { return -length & 3 }

// find returns the data of the first with a code of the base protocol, and how many there are.
func (all avps) find(code uint32) (data []byte, count int) {
	for _, a := range slices.Backward(all) {
		if a.avpID == (avpID{code: code}) {
			data = a.data
			count++
		}
	}
	return data, count
}

// only returns the data of an AVP that must come once. size is 0 if any but that will do.
func (all avps) only(code uint32, name string, size int) ([]byte, *refusal) {
	switch data, count := all.find(code); {
	case count == 0:
		return nil, &refusal{missingAVP, name + " is missing", appendAVP(nil, code, make([]byte, size))}
	case count > 1:
		return nil, &refusal{avpOccursTooManyTimes, name + " comes more than once", appendAVP(nil, code, data)}
	case size > 0 && len(data) != size:
		return nil, &refusal{invalidAVPLength, name + " has the wrong length", appendAVP(nil, code, make([]byte, size))}
	case len(data) == 0:
		return nil, &refusal{invalidAVPValue, name + " is empty", appendAVP(nil, code, nil)}
	default:
		return data, nil
	}
}

func appendAVP(dst []byte, code uint32, data []byte) []byte {
	flags := uint32(flagMandatory)
	if code == codeProductName || code == codeErrorMessage {
		flags = 0
	}
	dst = binary.BigEndian.AppendUint32(dst, code)
	dst = binary.BigEndian.AppendUint32(dst, flags<<24|uint32(8+len(data)))
	dst = append(dst, data...)
	return append(dst, make([]byte, padding(len(data)))...)
}

func appendNumber(dst []byte, code, number uint32) []byte {
	var data [4]byte
	binary.BigEndian.PutUint32(data[:], number)
	return appendAVP(dst, code, data[:])
}
