package script

import (
	"errors"
	"go/ast"

	"github.com/weir/weir/internal/batch"
)

func (c *compiler) message(call *ast.CallExpr) operand {
	text := argument[string](c, call.Args[0])
	return action(func(m *Machine) { m.batch.Message("", text(m)) })
}

func (c *compiler) event(call *ast.CallExpr) operand {
	name, ok := c.constantText(call.Args[0], "the type of an event")
	if !ok {
		return operand{}
	}
	if batch.IsReservedType(name) {
		return c.refuse(call.Args[0], "the event type %q is weir's own; choose another", name)
	}
	text := argument[string](c, call.Args[1])
	return action(func(m *Machine) { m.batch.Message(name, text(m)) })
}

func (c *compiler) logError(call *ast.CallExpr) operand {
	text := argument[string](c, call.Args[0])
	return action(func(m *Machine) { m.batch.LogError(errors.New(text(m))) })
}
