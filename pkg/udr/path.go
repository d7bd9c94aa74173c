package udr

import (
	"errors"
	"fmt"
	"strings"
)

// Reasons why a field cannot be set.
var (
	ErrReadOnly = errors.New("the field is read-only")
	ErrSealed   = errors.New("the record has been routed; change a copy of it")
)

// NoFieldError means that a dotted name leads to no field.
type NoFieldError struct {
	// Type is where the name went astray.
	Type *Type
	// Name is the part that Type lacks.
	Name string
}

func (e *NoFieldError) Error() string { return fmt.Sprintf("%s has no field %q", e.Type, e.Name) }

// Path is a dotted name such as a.b.c, resolved once for use on many records.
type Path struct {
	name  string
	steps []int
	field Field
}

// Path resolves a dotted name. The error is a [*NoFieldError].
func (t *Type) Path(name string) (Path, error) {
	path := Path{name: name, field: Field{Type: t}}
	for part := range strings.SplitSeq(name, ".") {
		parent := path.field
		i, found := parent.Type.Index(part)
		if !found {
			return Path{}, &NoFieldError{parent.Type, part}
		}
		path.steps = append(path.steps, i)
		path.field = parent.Type.fields[i]
		path.field.ReadOnly = path.field.ReadOnly || parent.ReadOnly
	}
	return path, nil
}

func (p Path) String() string { return p.name }

// Field returns the field that p leads to.
func (p Path) Field() Field { return p.field }

// Get returns the value at p, which is absent if a record on the way is.
func (p *Path) Get(r *Record) Value {
	v := r.values[p.steps[0]]
	for _, i := range p.steps[1:] {
		if v.IsAbsent() {
			break
		}
		v = v.Record().values[i]
	}
	return v
}

// Get returns the value under a dotted name.
func (r *Record) Get(name string) (Value, error) {
	path, err := r.typ.Path(name)
	if err != nil {
		return Value{}, err
	}
	return path.Get(r), nil
}

// Set checks v and stores it under a dotted name, making any absent record on the way.
func (r *Record) Set(name string, v Value) error {
	path, err := r.typ.Path(name)
	if err != nil {
		return err
	}
	changed := r
	if r.typ.computes && !r.sealed { // a getter or a setter may yet refuse v
		changed = New(r.typ)
		changed.CopyFrom(r)
	}
	if err := path.set(changed, v); err != nil {
		return fmt.Errorf("%s.%s: %w", r.typ, name, err)
	}
	if err := changed.Compute(); err != nil {
		return err
	}
	copy(r.values, changed.values)
	return nil
}

func (p *Path) set(r *Record, v Value) error {
	if p.field.ReadOnly {
		return ErrReadOnly
	}
	if !v.IsAbsent() || !p.field.Optional {
		if err := p.field.Type.Check(v); err != nil {
			return err
		}
	}
	last := len(p.steps) - 1
	for _, i := range p.steps[:last] {
		if r.sealed {
			return ErrSealed
		}
		if r.values[i].IsAbsent() {
			r.values[i] = r.typ.fields[i].Type.Zero()
		}
		r = r.values[i].Record()
	}
	if r.sealed {
		return ErrSealed
	}
	r.values[p.steps[last]] = v
	return nil
}
