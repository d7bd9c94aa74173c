package parquet

import (
	"fmt"
	"math/big"
	"strings"
	"time"

	library "github.com/parquet-go/parquet-go"

	"github.com/weir/weir/pkg/udr"
)

// shredder takes a record apart into the values of each leaf, with Parquet's levels.
type shredder struct {
	leaves [][]library.Value
	size   int // about how many bytes the last row has

	coefficient, word big.Int
}

// level is where a value stands among the optional and repeated parts above it.
type level struct {
	// defined counts those that are present, and depth those that repeat.
	defined, depth int
	// repeats is the depth at which the value starts a new item.
	repeats int
}

func (s *shredder) row(row library.Row, root *column, r *udr.Record) (library.Row, error) {
	for i := range s.leaves {
		s.leaves[i] = s.leaves[i][:0]
	}
	s.size = 0
	err := s.shred(root, udr.RecordValue(r), level{})
	for _, values := range s.leaves {
		row = append(row, values...)
	}
	return row, err
}

func (s *shredder) shred(c *column, v udr.Value, at level) error {
	switch want := c.typ.Kind(); {
	case v.Kind() == udr.KindList && (want == udr.KindList || want == udr.KindTable):
		return s.shredItems(c, v.List(), at)
	case v.Kind() != want:
		return c.typ.Check(v)
	case want == udr.KindRecord:
		return s.shredFields(c, v.Record(), at)
	case want == udr.KindMap:
		var pairs []udr.Value
		for key, item := range v.Map().All() {
			pairs = append(pairs, key, item)
		}
		return s.shredItems(c, pairs, at)
	}
	value, err := s.leaf(c.typ, v)
	s.add(c, value, at)
	s.size += len(v.Text())
	return err
}

// add gives a value to each leaf of c.
func (s *shredder) add(c *column, value library.Value, at level) {
	for leaf := c.first; leaf < c.end; leaf++ {
		s.leaves[leaf] = append(s.leaves[leaf], value.Level(at.repeats, at.defined, leaf))
		s.size = s.size + 8
	}
}

func (s *shredder) shredFields(c *column, r *udr.Record, at level) error {
	for i, field := range c.typ.Fields() {
		within := at
		if field.Optional && r.At(i).IsAbsent() {
			s.add(c.parts[i], library.NullValue(), at)
			continue
		} else if field.Optional {
			within.defined++
		}
		if err := s.shred(c.parts[i], r.At(i), within); err != nil {
			return fmt.Errorf("%s: %w", field.Name, err)
		}
	}
	return nil
}

// shredItems takes the values of c's parts by turns.
func (s *shredder) shredItems(c *column, values []udr.Value, at level) error {
	if len(values) == 0 {
		s.add(c, library.NullValue(), at)
	}
	at.defined, at.depth = at.defined+1, at.depth+1
	for i, value := range values {
		if i == len(c.parts) {
			at.repeats = at.depth
		}
		if err := s.shred(c.parts[i%len(c.parts)], value, at); err != nil {
			return fmt.Errorf("item %d: %w", i/len(c.parts), err)
		}
	}
	return nil
}

func (s *shredder) leaf(t *udr.Type, v udr.Value) (library.Value, error) {
	switch t.Kind() {
	case udr.KindBool:
		return library.BooleanValue(v.Bool()), nil
	case udr.KindInt:
		return library.Int64Value(v.Int()), nil
	case udr.KindDuration:
		return library.Int64Value(int64(v.Duration())), nil
	case udr.KindFloat:
		return library.DoubleValue(v.Float()), nil
	case udr.KindDecimal:
		return s.decimal(t, v)
	case udr.KindTime:
		if micros := v.Time().UnixMicro(); time.UnixMicro(micros).Equal(v.Time()) {
			return library.Int64Value(micros), nil
		}
		return library.Value{}, fmt.Errorf("%s is no whole number of microseconds", v)
	case udr.KindBytes:
		return library.ByteArrayValue([]byte(v.Text())), nil
	}
	return library.ByteArrayValue([]byte(strings.ToValidUTF8(v.String(), "\uFFFD"))), nil
}

var (
	powersOfTen = func() (powers [decimalDigits + 1]*big.Int) {
		for i := range powers {
			powers[i] = new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(i)), nil)
		}
		return powers
	}()
	decimalRange = new(big.Int).Lsh(big.NewInt(1), 8*decimalSize)
)

// decimal formats the digits, at the column's scale, in two's complement.
func (s *shredder) decimal(t *udr.Type, v udr.Value) (library.Value, error) {
	if err := t.Check(v); err != nil {
		return library.Value{}, err
	}
	negative, high, low, scale, _ := v.Decimal().ToHiLo() // every Value's fits
	n := s.coefficient.SetUint64(high)
	n.Lsh(n, 64).Or(n, s.word.SetUint64(low))
	n.Mul(n, powersOfTen[scaleOf(t)]).Quo(n, powersOfTen[scale])
	if n.Cmp(powersOfTen[decimalDigits]) >= 0 {
		return library.Value{}, fmt.Errorf("%s has more than %d digits before its point", v, decimalDigits-scaleOf(t))
	}
	if negative && n.Sign() != 0 {
		n.Sub(decimalRange, n)
	}
	return library.FixedLenByteArrayValue(n.FillBytes(make([]byte, decimalSize))), nil
}
