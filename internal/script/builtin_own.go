package script

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"

	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// ownFunction declares one that a build has added.
func (w *world) ownFunction(f agent.Function) types.Object {
	tuple := func(descriptors ...*udr.Type) *types.Tuple {
		vars := make([]*types.Var, len(descriptors))
		for i, t := range descriptors {
			vars[i] = types.NewParam(token.NoPos, w.pkg, "", w.goType(t))
		}
		return types.NewTuple(vars...)
	}
	declared := types.NewFunc(token.NoPos, w.outer, f.Name, types.NewSignatureType(nil, nil, nil, tuple(f.Params...), tuple(f.Result), false))
	w.builtins[declared] = builtin{signature: f.Name + "()", foreign: true, compile: func(c *compiler, call *ast.CallExpr) operand { return c.callOwn(f, call) }}
	return declared
}

func (c *compiler) callOwn(f agent.Function, call *ast.CallExpr) operand {
	args := make([]eval[udr.Value], len(call.Args))
	for i, arg := range call.Args {
		c.requireUnit(arg)
		args[i] = argument[udr.Value](c, arg)
	}
	at, first := c.site(call), c.newSlots(len(args))
	return operand{value: func(m *Machine) udr.Value {
		values := m.vars[first : first+len(args)]
		for i, arg := range args {
			values[i] = arg(m)
		}
		result, err := callSafely(f, values)
		if err != nil {
			at.faultf("%s: %v", f.Name, err)
		}
		m.spendOn(at, result)
		return result
	}}
}

func callSafely(f agent.Function, args []udr.Value) (result udr.Value, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("it panicked: %v", cause)
		}
	}()
	if result, err = f.Call(args); err == nil {
		err = f.Result.Check(result)
	}
	return result, err
}
