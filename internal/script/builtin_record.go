package script

import (
	"errors"
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"github.com/weir/weir/pkg/udr"
)

func recordBuiltins() []builtin {
	return []builtin{
		{signature: "has(field any) bool", compile: (*compiler).has},
		{signature: "unset(field any)", compile: (*compiler).unset, changes: true},
		onRecord(builtin{signature: "addError(record any, code, message string)", compile: (*compiler).addError, changes: true}),
		onRecord(builtin{signature: "clearErrors(record any)", compile: (*compiler).clearErrors, changes: true}),
		onRecord(pure1("errorCodes(record any) []string", errorCodes)),
		onRecord(pure2("hasError(record any, code string) bool", func(record udr.Value, code string) bool {
			return slices.Contains(errorCodes(record), code)
		})),
	}
}

// onRecord makes b refuse a first argument that is not a record.
func onRecord(b builtin) builtin {
	return requiring(b, "a record", func(t *udr.Type) bool { return t.Kind() == udr.KindRecord })
}

// requiring narrows the first argument of b further than its signature can.
func requiring(b builtin, what string, fits func(*udr.Type) bool) builtin {
	compile := b.compile
	b.compile = func(c *compiler, call *ast.CallExpr) operand {
		if t := c.typeOf(call.Args[0]); !fits(t) {
			return c.refuse(call.Args[0], "%s takes %s, not %s", b.name(), what, t)
		}
		return compile(c, call)
	}
	return b
}

func (c *compiler) has(call *ast.CallExpr) operand {
	arg := ast.Unparen(call.Args[0])
	var stored eval[udr.Value]
	if read, isField := c.field(arg); isField {
		stored = read.stored()
	} else if item, ok := arg.(*ast.IndexExpr); ok && c.kindOf(item.X) == udr.KindMap {
		stored = c.mapItem(item)
	} else {
		return c.refuse(arg, "has takes a field or the item of a map, as in has(call.answer)")
	}
	return operand{boolean: func(m *Machine) bool { return !stored(m).IsAbsent() }}
}

func (c *compiler) unset(call *ast.CallExpr) operand {
	field := c.place(call.Args[0])
	if !field.Optional {
		return c.refuse(call.Args[0], "only an optional field can be unset, and %s is not one", types.ExprString(call.Args[0]))
	}
	return action(func(m *Machine) { field.put(m, field.find(m), udr.Value{}) })
}

func (c *compiler) addError(call *ast.CallExpr) operand {
	at := c.site(call)
	code := parsed(c, call.Args[1], errorCode)
	message := argument[string](c, call.Args[2])
	return c.changeErrors(call.Args[0], func(m *Machine, r *udr.Record) {
		m.spend(at, 1+len(r.Errors()))
		r.AddError(strings.Clone(code(m)), strings.Clone(message(m)))
	})
}

func (c *compiler) clearErrors(call *ast.CallExpr) operand {
	return c.changeErrors(call.Args[0], func(_ *Machine, r *udr.Record) { r.ClearErrors() })
}

// changeErrors replaces a record by a changed copy, which the journal can undo like any assignment.
func (c *compiler) changeErrors(record ast.Expr, change func(*Machine, *udr.Record)) operand {
	p, old := c.place(record), c.expr(record).asValue()
	if c.isRow(p.Type) {
		return c.refuse(record, "%s is a row of a table, which is read-only", types.ExprString(record))
	}
	assign := p.assign(func(m *Machine) udr.Value {
		changed := m.copy(p.at, old(m))
		change(m, p.at.record(changed))
		return changed
	})
	return action(func(m *Machine) { assign(m) })
}

func errorCodes(record udr.Value) []string {
	var codes []string
	for _, e := range record.Record().Errors() {
		codes = append(codes, e.Code)
	}
	return codes
}

func errorCode(code string) (string, error) {
	if code == "" {
		return "", errors.New("an error code may not be empty")
	}
	return code, nil
}
