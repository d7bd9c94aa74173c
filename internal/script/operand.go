package script

import "github.com/weir/weir/pkg/udr"

// eval computes an expression.
type eval[T any] func(*Machine) T

// operand is a compiled expression, in whichever forms come naturally to it. Bools,
// ints and strings pass between closures as themselves, and the rest as values.
type operand struct {
	boolean eval[bool]
	integer eval[int64]
	text    eval[string]
	value   eval[udr.Value]
}

func (o operand) asBool() eval[bool] {
	if o.boolean != nil {
		return o.boolean
	}
	value := o.value
	return func(m *Machine) bool { return value(m).Bool() }
}

func (o operand) asInt() eval[int64] {
	if o.integer != nil {
		return o.integer
	}
	value := o.value
	return func(m *Machine) int64 { return value(m).Int() }
}

// asText reads a string or bytes.
func (o operand) asText() eval[string] {
	if o.text != nil {
		return o.text
	}
	value := o.value
	return func(m *Machine) string { return value(m).Text() }
}

func (o operand) asValue() eval[udr.Value] {
	boolean := o.boolean
	integer := o.integer
	text := o.text
	switch {
	case o.value != nil:
		return o.value
	case boolean != nil:
		return func(m *Machine) udr.Value { return udr.BoolValue(boolean(m)) }
	case integer != nil:
		return func(m *Machine) udr.Value { return udr.IntValue(integer(m)) }
	default:
		return func(m *Machine) udr.Value { return udr.StringValue(text(m)) }
	}
}

// apply returns f of x.
func apply[A, R any](x eval[A], f func(A) R) eval[R] {
	return func(m *Machine) R { return f(x(m)) }
}

func fixed[T any](v T) eval[T] { return func(*Machine) T { return v } }

func fixedOperand(v udr.Value) operand {
	return operand{fixed(v.Bool()), fixed(v.Int()), fixed(v.Text()), fixed(v)}
}

func slotOperand(slot int) operand {
	return operand{
		boolean: func(m *Machine) bool { return m.vars[slot].Bool() },
		integer: func(m *Machine) int64 { return m.vars[slot].Int() },
		text:    func(m *Machine) string { return m.vars[slot].Text() },
		value:   func(m *Machine) udr.Value { return m.vars[slot] },
	}
}

// textOperand returns text as a string or as bytes.
func textOperand(kind udr.Kind, text eval[string]) operand {
	if kind == udr.KindBytes {
		return operand{value: apply(text, udr.BytesValue)}
	}
	return operand{text: text}
}

// sharedZero returns a zero that every machine may read, since none can change it.
func sharedZero(t *udr.Type) udr.Value {
	zero := t.Zero()
	if r := zero.Record(); r != nil {
		_ = r.Compute() // a getter that fails on zeros leaves its field absent
		r.Seal()
	}
	return zero
}

func zeroOf(t *udr.Type) eval[udr.Value] { return fixed(sharedZero(t)) }

// orZero reads an absent value as the zero of t.
func orZero(value eval[udr.Value], t *udr.Type) eval[udr.Value] {
	zero := sharedZero(t)
	return func(m *Machine) udr.Value {
		if v := value(m); !v.IsAbsent() {
			return v
		}
		return zero
	}
}
