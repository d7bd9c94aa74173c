package script

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/weir/weir/internal/config/suggest"
	"github.com/weir/weir/pkg/udr"
)

// The functions that weir calls.
const (
	hookInitialize = "initialize"
	hookBeginBatch = "beginBatch"
	hookConsume    = "consume"
	hookEndBatch   = "endBatch"
	hookCancelled  = "cancelled"
)

var hookNames = []string{hookInitialize, hookBeginBatch, hookConsume, hookEndBatch, hookCancelled}

func (c *compiler) connectHooks(functions []*function) {
	called := map[types.Object]bool{}
	for _, object := range c.info.Uses {
		called[object] = true
	}
	consumes := false
	for _, f := range functions {
		name := f.decl.Name.Name
		meant, isClose := suggest.Closest(name, hookNames)
		switch {
		case name == meant:
			c.connectHook(name, f)
		case called[c.object(f.decl.Name)], f.decl.Pos() < c.source.own().start: // a shared file has more than one script needs
			continue
		case name == "timeout":
			c.mistakef(f.decl.Name, "the script agent has no timeout; the aggregate agent closes what has waited for its grace")
		case isClose:
			c.mistakef(f.decl.Name, "%s is not a hook, and nothing calls it; did you mean %q?", name, meant)
		}
		consumes = consumes || meant == hookConsume
	}
	if !consumes {
		c.source.mistakef(c.source.own().start, "the script needs func consume(r %s)", c.inputName())
	}
}

func (c *compiler) inputName() string { return c.goType(c.input).(*types.Named).Obj().Name() }

func (c *compiler) connectHook(name string, f *function) {
	var takes []*udr.Type
	usage := ""
	switch name {
	case hookConsume:
		takes, usage = append(takes, c.input), "r "+c.inputName()
	case hookCancelled:
		takes, usage = append(takes, udr.StringType), "reason string"
	}
	if !f.sound {
		return
	}
	fits := func(param *types.Var, t *udr.Type) bool { return c.descriptor(param.Type()) == t }
	if len(f.results) > 0 || !slices.EqualFunc(f.params, takes, fits) {
		c.mistakef(f.decl.Name, "this hook must be declared as func %s(%s)", name, usage)
		return
	}
	c.checkReach(name, f.decl.Body)

	body := f.body
	c.program.hooks[name] = body
	if len(takes) > 0 {
		param := c.slot(f.params[0])
		c.program.hooks[name] = func(m *Machine) flow {
			m.vars[param] = m.vars[argumentSlot]
			return body(m)
		}
	}
}

// checkReach reports the built-ins that a hook may not call, itself or through functions.
func (c *compiler) checkReach(hook string, body ast.Node) {
	c.walkCalls(body, map[*function]bool{}, func(call *ast.CallExpr) {
		switch b, _ := c.builtinOf(call.Fun); {
		case b.needs == aRecord && hook != hookConsume:
			c.mistakef(call, "%s needs the record being consumed, so %s cannot call it", b.name(), hook)
		case b.needs == aBatch && hook == hookInitialize:
			c.mistakef(call, "%s needs a batch, so neither initialize nor a global's first value can call it; use beginBatch", b.name())
		}
	})
}

// checkCalls refuses recursion, without which every script ends.
func (c *compiler) checkCalls(functions []*function) {
	for _, f := range functions {
		c.walkCalls(f.decl.Body, map[*function]bool{f: true}, func(call *ast.CallExpr) {
			if c.functions[c.object(call.Fun)] == f {
				c.mistakef(call, "this call leads back to %s, and scripts have no recursion: use a loop", f.decl.Name.Name)
			}
		})
	}
}

// walkCalls visits the calls in node, and in the functions that they reach.
func (c *compiler) walkCalls(node ast.Node, seen map[*function]bool, visit func(*ast.CallExpr)) {
	for inner := range ast.Preorder(node) {
		call, ok := inner.(*ast.CallExpr)
		if !ok {
			continue
		}
		visit(call)
		if f := c.functions[c.object(call.Fun)]; f != nil && !seen[f] {
			seen[f] = true
			c.walkCalls(f.decl.Body, seen, visit)
		}
	}
}

// hasEffects reports whether e can reach a function that changes a global or tells the batch something.
func (c *compiler) hasEffects(e ast.Expr) bool {
	reached, effects := map[*function]bool{}, false
	c.walkCalls(e, reached, func(call *ast.CallExpr) {
		if b, found := c.builtinOf(call.Fun); found && !b.changes && c.valueCount(call) == 0 {
			effects = true
		}
	})
	for f := range reached {
		for node := range ast.Preorder(f.decl.Body) {
			effects = effects || c.changesGlobal(node)
		}
	}
	return effects
}
