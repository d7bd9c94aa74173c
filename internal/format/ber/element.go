package ber

import (
	"errors"
	"math/bits"
	"slices"

	"github.com/weir/weir/internal/format/asn1"
)

const (
	constructedBit = 0x20
	// longTag, in the low bits of the first byte, says that the number follows.
	longTag = 0x1F
	// indefinite is the length of contents that run up to endOfContents.
	indefinite    = -1
	endOfContents = "\x00\x00"
	// maxLength is more than any file, and safe to add to an offset.
	maxLength = 1 << 53
)

// errShort means that the bytes end before the element does.
var errShort = errors.New("the element is longer than what holds it")

// header is the tag and the length that start an element (X.690, 8.1).
type header struct {
	tag         asn1.Tag
	constructed bool
	size        int // of the header itself
	length      int64
}

func parseHeader(data string) (h header, err error) {
	if len(data) < 2 {
		return h, errShort
	}
	h = header{tag: asn1.Tag(data[0]>>6) << 30, constructed: data[0]&constructedBit != 0, size: 1}
	number := uint64(data[0] & longTag)
	if number == longTag {
		number = 0
		for more := true; more; h.size++ {
			if h.size == len(data)-1 {
				return h, errShort
			}
			number, more = number<<7|uint64(data[h.size]&0x7F), data[h.size] >= 0x80
			if number > asn1.MaxTagNumber || number == 0 && more {
				return h, errors.New("the tag is malformed")
			}
		}
	}
	h.tag |= asn1.Tag(number)
	if h.tag == 0 {
		return h, errors.New("expected an element but found the mark that ends one")
	}
	h.length = int64(data[h.size])
	h.size++
	if h.length < 0x80 {
		return h, nil
	}
	return h.withLongLength(data)
}

// withLongLength completes a header whose length is so far only its first byte.
func (h header) withLongLength(data string) (header, error) {
	count := int(h.length & 0x7F)
	switch {
	case count == 0 && h.constructed:
		h.length = indefinite
		return h, nil
	case count == 0, count == 0x7F:
		return h, errors.New("the length is malformed")
	case h.size+count > len(data):
		return h, errShort
	}
	for h.length = 0; count > 0; count, h.size = count-1, h.size+1 {
		h.length = h.length<<8 | int64(data[h.size])
		if h.length > maxLength {
			return h, errors.New("the length is beyond that of any file")
		}
	}
	return h, nil
}

// element is one tag, length and contents. It is small enough to travel in registers.
type element struct {
	whole      string
	tag        asn1.Tag
	headerSize uint8
	form       form
}

type form uint8

const (
	primitiveForm form = iota
	definiteForm
	indefiniteForm
)

func (e element) isConstructed() bool { return e.form != primitiveForm }

// contentsEnd is where in whole the contents end.
func (e element) contentsEnd() int {
	if e.form == indefiniteForm {
		return len(e.whole) - len(endOfContents)
	}
	return len(e.whole)
}

func (e element) contents() string { return e.whole[e.headerSize:e.contentsEnd()] }

// cutElement returns the element that data starts with.
func cutElement(data string) (element, error) {
	h, err := parseHeader(data)
	if err != nil {
		return element{}, err
	}
	size, form := int64(h.size)+h.length, primitiveForm
	if h.length == indefinite {
		length, err := measureIndefinite(data[h.size:])
		if err != nil {
			return element{}, err
		}
		size, form = int64(h.size+length+len(endOfContents)), indefiniteForm
	} else if size > int64(len(data)) {
		return element{}, errShort
	} else if h.constructed {
		form = definiteForm
	}
	return element{data[:size], h.tag, uint8(h.size), form}, nil
}

// measureIndefinite finds the end of contents with a counter, so no nesting exhausts the stack.
func measureIndefinite(contents string) (int, error) {
	for at, open := 0, 1; ; {
		if len(contents)-at >= 2 && contents[at:at+2] == endOfContents {
			open--
			if open == 0 {
				return at, nil
			}
			at += len(endOfContents)
			continue
		}
		h, err := parseHeader(contents[at:])
		if err != nil {
			return 0, err
		}
		at += h.size
		if h.length == indefinite {
			open++
		} else if h.length > int64(len(contents)-at) {
			return 0, errShort
		} else {
			at += int(h.length)
		}
	}
}

func appendTag(dst []byte, tag asn1.Tag, constructed bool) []byte {
	first := byte(tag>>30) << 6
	if constructed {
		first |= constructedBit
	}
	if tag.Number() < longTag {
		return append(dst, first|byte(tag.Number()))
	}
	return appendBase128(append(dst, first|longTag), uint64(tag.Number()))
}

func appendBase128(dst []byte, n uint64) []byte {
	for shift := (bits.Len64(n) - 1) / 7 * 7; shift > 0; shift -= 7 {
		dst = append(dst, byte(n>>shift)|0x80)
	}
	return append(dst, byte(n)&0x7F)
}

// insertLength puts before dst[start:] its length, in the shortest form.
func insertLength(dst []byte, start int) []byte {
	length := len(dst) - start
	if length < 0x80 {
		return slices.Insert(dst, start, byte(length))
	}
	count := (bits.Len(uint(length)) + 7) / 8
	return slices.Insert(dst, start, appendBigEndian([]byte{0x80 | byte(count)}, int64(length), count)...)
}

func appendBigEndian(dst []byte, n int64, size int) []byte {
	for shift := 8 * (size - 1); shift >= 0; shift -= 8 {
		dst = append(dst, byte(n>>shift))
	}
	return dst
}

func bigEndian(data string) (n int64) {
	for i := range len(data) {
		n = n<<8 | int64(data[i])
	}
	return n
}
