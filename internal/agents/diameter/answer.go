package diameter

import (
	"encoding/binary"
	"math/rand/v2"
	"net/netip"
	"slices"
)

const (
	vendor3GPP = 10415
	// usualAnswer is room for one.
	usualAnswer = 256
)

// answer returns all that any answer has. refused is nil for a success.
func (s *server) answer(request packet, its avps, refused *refusal) packet {
	a := append(make(packet, 0, usualAnswer), request[:headerSize]...)
	a[4] &= flagProxiable
	if id, count := its.find(codeSessionID); count > 0 {
		a = appendAVP(a, codeSessionID, id)
	}
	a = append(appendResult(a, refused), s.origin...)
	for _, each := range its {
		if each.avpID == (avpID{code: codeProxyInfo}) { // by which a proxy finds its request
			a = appendAVP(a, codeProxyInfo, each.data)
		}
	}
	return a
}

func appendResult(a packet, refused *refusal) packet {
	if refused == nil {
		return appendNumber(a, codeResult, uint32(success))
	}
	if refused.isProtocolError() {
		a[4] |= flagError
	}
	a = appendNumber(a, codeResult, uint32(refused.result))
	a = appendAVP(a, codeErrorMessage, []byte(refused.reason))
	if refused.failed != nil {
		a = appendAVP(a, codeFailedAVP, refused.failed)
	}
	return a
}

func (s *server) answerAccounting(request packet, its avps, refused *refusal) packet {
	a := s.answer(request, its, refused)
	for _, code := range []uint32{codeRecordType, codeRecordNumber} {
		if data, _ := its.find(code); len(data) == 4 {
			a = appendAVP(a, code, data)
		}
	}
	return appendNumber(a, codeAcctApplication, baseAccounting)
}

func (s *server) answerCapabilities(request packet, own netip.Addr, refused *refusal) packet {
	family := []byte{0, familyIPv6}
	if own.Is4() {
		family[1] = familyIPv4
	}
	a := s.answer(request, nil, refused)
	a = appendAVP(a, codeHostIPAddress, append(family, own.AsSlice()...))
	a = appendNumber(a, codeVendorID, 0)
	a = appendAVP(a, codeProductName, []byte("weir"))
	a = appendNumber(a, codeSupportedVendor, vendor3GPP)
	return appendNumber(a, codeAcctApplication, baseAccounting)
}

// request returns one of the base protocol.
func (s *server) request(command uint32) packet {
	p := make(packet, headerSize)
	binary.BigEndian.PutUint32(p[4:], flagRequest<<24|command)
	binary.BigEndian.PutUint64(p[12:], rand.Uint64()) // both its identifiers
	return append(p, s.origin...)
}

// offersAccounting reports whether a peer's capabilities have an application in common with weir's.
func offersAccounting(capabilities avps) bool {
	return slices.ContainsFunc(capabilities, func(a avp) bool {
		if a.code != codeVendorApplication {
			return a.namesAccounting()
		}
		inner, _ := parseAVPs(nil, a.data) // what is broken offers nothing
		return slices.ContainsFunc(inner, avp.namesAccounting)
	})
}

func (a avp) namesAccounting() bool {
	if len(a.data) != 4 || a.code != codeAcctApplication && a.code != codeAuthApplication {
		return false
	}
	application := binary.BigEndian.Uint32(a.data)
	return application == baseAccounting || application == relay
}
