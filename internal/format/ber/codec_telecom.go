package ber

import (
	"bytes"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/pkg/udr"
)

// packing is a way of putting two digits in a byte, with F to fill.
type packing struct {
	name   string
	digits string
	// first is the shift of the digit that is read first.
	first uint
}

var (
	bcd  = packing{"BCD", "0123456789abcdef", 4}  // GSMA TD.57
	tbcd = packing{"TBCD", "0123456789*#abcf", 0} // 3GPP TS 29.002
)

const fillerDigit = 0xF

func (p packing) codec() codec {
	return codec{typ: udr.StringType, segment: octetSegment, decode: p.decode, encode: p.encode}
}

func (p packing) decode(contents string, w *workspace) (udr.Value, error) {
	text, first := w.scratch, p.first
	for i := range len(contents) {
		text = append(text, p.digits[contents[i]>>first&0xF], p.digits[contents[i]>>(4-first)&0xF])
	}
	if end := bytes.IndexByte(text, p.digits[fillerDigit]); end >= 0 {
		if len(bytes.TrimLeft(text[end:], p.digits[fillerDigit:])) > 0 {
			return udr.Value{}, fmt.Errorf("in %s no digit follows the filler F; the halves of each byte may be the other way round", p.name)
		}
		text = text[:end]
	}
	return udr.StringValue(w.keep(text)), nil
}

func (p packing) encode(dst []byte, v udr.Value) ([]byte, error) {
	text := v.Text()
	for i := range len(text) {
		digit := strings.IndexByte(p.digits[:fillerDigit], text[i])
		if digit < 0 {
			return dst, fmt.Errorf("%s has more than the %s digits %s", format.Quote(text), p.name, p.digits[:fillerDigit])
		}
		if i%2 == 0 {
			dst = append(dst, 0xFF)
		}
		dst[len(dst)-1] ^= byte(fillerDigit^digit) << (p.first ^ uint(i%2*4))
	}
	return dst, nil
}

const (
	// lastPrefixByte is set in the byte that the digits of a number follow.
	lastPrefixByte = 0x80
	international  = 0x91
)

// decodeAddress reads an AddressString of TS 29.002: the nature of the number, then TBCD.
func decodeAddress(contents string, w *workspace) (udr.Value, error) {
	if contents == "" || contents[0] < lastPrefixByte {
		return udr.Value{}, errors.New("an address starts with a byte such as 91; try the conversion directory_number or tbcd")
	}
	return tbcd.decode(contents[1:], w)
}

// decodeDirectoryNumber reads a number of TS 24.008, which may have a byte more for its presentation.
func decodeDirectoryNumber(contents string, w *workspace) (udr.Value, error) {
	if contents != "" && contents[0] < lastPrefixByte {
		contents = contents[1:]
	}
	if contents == "" || contents[0] < lastPrefixByte {
		return udr.Value{}, errors.New("a directory number starts with bytes such as 91 or 11 80")
	}
	return tbcd.decode(contents[1:], w)
}

func encodeAddress(dst []byte, v udr.Value) ([]byte, error) {
	return tbcd.encode(append(dst, international), v)
}

var errTimestamp = errors.New("expected a time as the 9 bytes YY MM DD hh mm ss, + or -, hh mm")

// decodeTimestamp reads a TimeStamp of TS 32.298: a local time and its offset, in BCD.
func decodeTimestamp(contents string, _ *workspace) (udr.Value, error) {
	const signAt = 6
	lowest, highest := [9]int{1: 1, 2: 1}, [9]int{99, 12, 31, 23, 59, 59, 0, 23, 59}
	if len(contents) != len(highest) || contents[signAt] != '+' && contents[signAt] != '-' {
		return udr.Value{}, errTimestamp
	}
	var n [9]int
	for i := range n {
		n[i] = int(contents[i]>>4)*10 + int(contents[i]&0xF)
		if i != signAt && (contents[i]&0xF > 9 || n[i] < lowest[i] || n[i] > highest[i]) {
			return udr.Value{}, errTimestamp
		}
	}
	wall := time.Date(2000+n[0], time.Month(n[1]), n[2], n[3], n[4], n[5], 0, time.UTC)
	if wall.Day() != n[2] {
		return udr.Value{}, errTimestamp
	}
	offset := time.Duration(n[7]*60+n[8]) * time.Minute
	if contents[signAt] == '+' {
		offset = -offset
	}
	return udr.TimeValue(wall.Add(offset)), nil
}

func encodeTimestamp(dst []byte, v udr.Value) ([]byte, error) {
	if err := checkWholeSecond(v, 2000, 2099); err != nil {
		return dst, err
	}
	dst, err := bcd.encode(dst, udr.StringValue(v.Time().Format("060102150405")))
	return append(dst, '+', 0, 0), err
}

func decodeIP(contents string, _ *workspace) (udr.Value, error) {
	addr, valid := netip.AddrFromSlice([]byte(contents))
	if !valid {
		return udr.Value{}, fmt.Errorf("an IP address has 4 or 16 bytes, not %d", len(contents))
	}
	return udr.IPValue(addr), nil
}

func encodeIP(dst []byte, v udr.Value) ([]byte, error) {
	if !v.IP().IsValid() {
		return dst, errors.New("the IP address is not set")
	}
	return v.IP().AppendBinary(dst)
}

// decodeUnsigned is for equipment that leaves out the zero before a high first bit.
func decodeUnsigned(contents string, _ *workspace) (udr.Value, error) {
	significant := strings.TrimLeft(contents, "\x00")
	switch n := bigEndian(significant); {
	case contents == "":
		return udr.Value{}, errNoDigits
	case len(significant) > 8 || n < 0:
		return udr.Value{}, errTooWide
	default:
		return udr.IntValue(n), nil
	}
}

func encodeUnsigned(dst []byte, v udr.Value) ([]byte, error) {
	if v.Int() < 0 {
		return dst, fmt.Errorf("%s is negative", v)
	}
	return encodeInteger(dst, v)
}
