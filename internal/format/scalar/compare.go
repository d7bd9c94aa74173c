package scalar

import (
	"cmp"

	"github.com/weir/weir/pkg/udr"
)

// Compare orders two values of one kind. It finds all bools equal.
func Compare(a, b udr.Value) int {
	switch a.Kind() {
	case udr.KindInt:
		return cmp.Compare(a.Int(), b.Int())
	case udr.KindFloat:
		return cmp.Compare(a.Float(), b.Float())
	case udr.KindDecimal:
		return a.Decimal().Cmp(b.Decimal())
	case udr.KindTime:
		return a.Time().Compare(b.Time())
	case udr.KindDuration:
		return cmp.Compare(a.Duration(), b.Duration())
	case udr.KindIP:
		return a.IP().Compare(b.IP())
	default:
		return cmp.Compare(a.Text(), b.Text())
	}
}
