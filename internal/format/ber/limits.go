package ber

import (
	"fmt"
	"math"
	"math/big"
	"unicode/utf8"

	"github.com/weir/weir/internal/format/asn1"
)

// limits is what a module allows of a type. Only writing keeps to it, since a reader gains nothing by refusing.
type limits struct {
	asn1.Limits
	kind asn1.Kind
}

func limitsOf(t *asn1.Type) limits {
	// DER drops the zeros after the last named bit, whatever the size.
	if t.Kind == asn1.BitString && len(t.Numbers) > 0 {
		return limits{}
	}
	return limits{t.Limits, t.Kind}
}

// checkContents takes those of a scalar as they are written, which is after any conversion.
func (l limits) checkContents(contents []byte) error {
	switch size := len(contents); {
	case l.Sizes == nil && l.Values == nil:
		return nil
	case l.kind == asn1.Integer:
		return l.checkValue(contents)
	case l.kind == asn1.OctetString:
		return l.checkSize(size, "bytes")
	case l.kind == asn1.CharacterString:
		return l.checkSize(utf8.RuneCount(contents), "characters")
	case l.kind == asn1.BMPString:
		return l.checkSize(size/2, "characters")
	case l.kind == asn1.UniversalString:
		return l.checkSize(size/4, "characters")
	case l.kind == asn1.BitString && size > 0:
		return l.checkSize(8*(size-1)-int(contents[0]), "bits")
	}
	return nil
}

func (l limits) checkSize(size int, units string) error {
	for _, sizes := range l.Sizes {
		if !sizes.Allows(int64(size)) {
			return fmt.Errorf("it has %d %s, but the module allows SIZE %s", size, units, sizes)
		}
	}
	return nil
}

func (l limits) checkValue(contents []byte) error {
	n := new(big.Int).SetBytes(contents)
	if len(contents) > 0 && contents[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(contents))))
	}
	nearest := n.Int64()
	if !n.IsInt64() {
		nearest = int64(n.Sign()) * math.MaxInt64
	}
	for _, values := range l.Values {
		if !values.Allows(nearest) {
			return fmt.Errorf("it is %s, but the module allows %s", n, values)
		}
	}
	return nil
}
