package column

import (
	"github.com/weir/weir/internal/record/arena"
	"github.com/weir/weir/pkg/udr"
)

// Pool hands out records, vectors and their parts, which last until [Pool.Reset]. The zero value is ready to use.
type Pool struct {
	arena.Arena

	vectors  slab[Vector]
	fields   slab[*Vector]
	ints     slab[int64]
	small    slab[int32]
	texts    slab[string]
	values   slab[udr.Value]
	bools    slab[bool]
	outcomes slab[Outcome]
	origins  slab[udr.Origin]
}

// slab is memory that is handed out piece by piece, and taken back as a whole.
type slab[T any] struct {
	all  []T
	used int
}

func (s *slab[T]) takeUncleared(n int) []T {
	if s.used+n > len(s.all) {
		s.all, s.used = make([]T, 2*(len(s.all)+n)), 0
	}
	s.used += n
	return s.all[s.used-n : s.used : s.used]
}

func (s *slab[T]) take(n int) []T {
	piece := s.takeUncleared(n)
	clear(piece)
	return piece
}

// Reset takes everything back.
func (p *Pool) Reset() {
	p.Arena.Reset()
	p.vectors.used = 0
	p.fields.used = 0
	p.ints.used = 0
	p.small.used = 0
	p.texts.used = 0
	p.values.used = 0
	p.bools.used = 0
	p.outcomes.used = 0
	p.origins.used = 0
}

// Scratch returns numbers that hold anything.
func (p *Pool) Scratch(n int) []int32 { return p.small.takeUncleared(n) }

// Texts returns empty strings.
func (p *Pool) Texts(n int) []string { return p.texts.take(n) }

// Origins returns some that hold anything.
func (p *Pool) Origins(n int) []udr.Origin { return p.origins.takeUncleared(n) }

func (p *Pool) header(t *udr.Type, size int) *Vector {
	v := &p.vectors.takeUncleared(1)[0]
	*v = Vector{Type: t, Kind: t.Kind(), pool: p, size: size}
	if v.Kind == udr.KindRecord {
		v.fields = p.fields.take(len(t.Fields()))
	}
	return v
}

// Vector returns one whose rows are yet to be set.
func (p *Pool) Vector(t *udr.Type, size int) *Vector {
	v := p.header(t, size)
	switch v.Kind {
	case udr.KindString, udr.KindBytes:
		v.Texts = p.texts.take(size)
	case udr.KindInt, udr.KindBool, udr.KindDuration, udr.KindFloat:
		v.Ints = p.ints.take(size)
	case udr.KindTime, udr.KindDecimal:
		v.Ints, v.Fine = p.ints.take(size), p.small.take(size)
	default:
		v.Values = p.values.take(size)
	}
	return v
}

// Repeat returns a vector with one value, which may be absent, in all its rows.
func (p *Pool) Repeat(t *udr.Type, size int, value udr.Value) *Vector {
	v := p.Vector(t, size)
	v.Set(0, value)
	repeatFirst(v.Ints)
	repeatFirst(v.Fine)
	repeatFirst(v.Texts)
	repeatFirst(v.Values)
	repeatFirst(v.Absent)
	return v
}

func repeatFirst[T any](items []T) {
	for done := 1; done < len(items); done *= 2 {
		copy(items[done:], items[:done])
	}
}

// All returns the rows of a block of some size.
func (p *Pool) All(size int) Rows {
	rows := p.Scratch(size)
	for i := range rows {
		rows[i] = int32(i)
	}
	return rows
}
