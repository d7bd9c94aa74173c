package script

import (
	"go/ast"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/internal/format/localtime"
	"github.com/weir/weir/internal/table/phone"
	"github.com/weir/weir/pkg/udr"
)

// builtin is a function that weir gives to scripts.
type builtin struct {
	// signature is what go/types checks a call against.
	signature string
	compile   compileCall
	// loop, if set, is quicker on columns than a lift of the compiled call.
	loop  columnCall
	needs need
	// changes is set if it changes its first argument.
	changes bool
	// foreign is set if a build has added it, so that nothing is known of what it does.
	foreign bool
}

type compileCall func(*compiler, *ast.CallExpr) operand

// need is what must be at hand for a built-in to be called.
type need uint8

const (
	aBatch need = iota + 1
	aRecord
)

func allBuiltins() []builtin {
	return slices.Concat(
		batchBuiltins(), recordBuiltins(), numberBuiltins(), textBuiltins(),
		timeBuiltins(), collectionBuiltins(), networkBuiltins(), priceBuiltins(),
	)
}

func (b builtin) name() string { return b.signature[:strings.IndexAny(b.signature, "([")] }

func (c *compiler) builtinOf(callee ast.Expr) (builtin, bool) {
	if instance, ok := ast.Unparen(callee).(*ast.IndexExpr); ok {
		callee = instance.X
	}
	b, found := c.builtins[c.object(callee)]
	return b, found
}

// The functions below make a built-in of a Go function. Its error is a fault.

func pure1[A, R any](signature string, f func(A) R) builtin {
	return builtin{signature: signature, loop: loopOf(f), compile: func(c *compiler, call *ast.CallExpr) operand {
		return result(c.site(call), apply(argument[A](c, call.Args[0]), f))
	}}
}

func pure2[A, B, R any](signature string, f func(A, B) R) builtin {
	return builtin{signature: signature, loop: loopOf(f), compile: func(c *compiler, call *ast.CallExpr) operand {
		a, b := argument[A](c, call.Args[0]), argument[B](c, call.Args[1])
		return result(c.site(call), func(m *Machine) R { return f(a(m), b(m)) })
	}}
}

func fallible1[A, R any](signature string, f func(A) (R, error)) builtin {
	return builtin{signature: signature, compile: func(c *compiler, call *ast.CallExpr) operand {
		at, a := c.site(call), argument[A](c, call.Args[0])
		return result(at, func(m *Machine) R {
			r, err := f(a(m))
			at.check(err)
			return r
		})
	}}
}

func fallible2[A, B, R any](signature string, f func(A, B) (R, error)) builtin {
	return builtin{signature: signature, loop: loopOf(f), compile: func(c *compiler, call *ast.CallExpr) operand {
		at := c.site(call)
		a := argument[A](c, call.Args[0])
		b := argument[B](c, call.Args[1])
		return result(at, func(m *Machine) R {
			r, err := f(a(m), b(m))
			at.check(err)
			return r
		})
	}}
}

func fallible3[A, B, C, R any](signature string, f func(A, B, C) (R, error)) builtin {
	return builtin{signature: signature, compile: func(c *compiler, call *ast.CallExpr) operand {
		at := c.site(call)
		x := argument[A](c, call.Args[0])
		y := argument[B](c, call.Args[1])
		z := argument[C](c, call.Args[2])
		return result(at, func(m *Machine) R {
			r, err := f(x(m), y(m), z(m))
			at.check(err)
			return r
		})
	}}
}

// raw is a result of type bytes.
type raw string

// argument compiles e as the Go type that a built-in takes it as.
func argument[T any](c *compiler, e ast.Expr) eval[T] {
	x, at := c.expr(e), c.site(e)
	var compiled any
	switch any(*new(T)).(type) {
	case int64:
		compiled = x.asInt()
	case string:
		text := x.asText()
		compiled = eval[string](func(m *Machine) string {
			s := text(m)
			m.spend(at, len(s)/bytesPerStep)
			return s
		})
	case udr.Decimal:
		value := x.asValue()
		compiled = eval[udr.Decimal](func(m *Machine) udr.Decimal { return value(m).Decimal() })
	case time.Time:
		compiled = apply(x.asValue(), udr.Value.Time)
	case time.Duration:
		c.requireUnit(e)
		compiled = apply(x.asValue(), udr.Value.Duration)
	case netip.Addr:
		compiled = apply(x.asValue(), udr.Value.IP)
	case netip.Prefix:
		compiled = parsed(c, e, parseNetwork)
	case *phone.Plan:
		compiled = parsed(c, e, phone.PlanOf)
	case *localtime.Zone:
		compiled = c.zone(e)
	case *regexp.Regexp:
		compiled = c.pattern(e)
	case udr.Value:
		value := x.asValue()
		compiled = eval[udr.Value](func(m *Machine) udr.Value {
			v := at.found(value(m))
			m.spendOn(at, v)
			return v
		})
	}
	return compiled.(eval[T])
}

// parsed compiles a string argument that stands for a T. A constant is parsed and checked once.
func parsed[T any](c *compiler, e ast.Expr, parse func(string) (T, error)) eval[T] {
	if text, isConstant := c.constant(e); isConstant {
		v, err := parse(text.Text())
		if err != nil {
			c.mistakef(e, "%v", err)
		}
		return fixed(v)
	}
	at := c.site(e)
	return apply(argument[string](c, e), func(text string) T {
		v, err := parse(text)
		at.check(err)
		return v
	})
}

// result is the inverse of argument.
func result[T any](at site, compute eval[T]) operand {
	switch compute := any(compute).(type) {
	case eval[bool]:
		return operand{boolean: compute}
	case eval[int64]:
		return operand{integer: compute}
	case eval[string]:
		return operand{text: func(m *Machine) string {
			s := compute(m)
			m.spendOnText(at, len(s))
			return s
		}}
	case eval[raw]:
		return operand{value: apply(compute, func(b raw) udr.Value { return udr.BytesValue(string(b)) })}
	case eval[float64]:
		return operand{value: apply(compute, udr.FloatValue)}
	case eval[udr.Decimal]:
		return operand{value: func(m *Machine) udr.Value { return at.decimal(compute(m)) }}
	case eval[time.Time]:
		return operand{value: apply(compute, at.time)}
	case eval[time.Duration]:
		return operand{value: apply(compute, udr.DurationValue)}
	case eval[[]string]:
		return operand{value: func(m *Machine) udr.Value {
			texts := compute(m)
			at.checkItems(len(texts))
			m.spend(at, len(texts))
			items := make([]udr.Value, len(texts))
			for i, text := range texts {
				items[i] = udr.StringValue(text)
			}
			return udr.ListValue(items)
		}}
	default:
		return operand{value: compute.(eval[udr.Value])}
	}
}
