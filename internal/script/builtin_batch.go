package script

import (
	"errors"
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

func batchBuiltins() []builtin {
	return []builtin{
		{signature: "route(record any)", compile: (*compiler).route, needs: aBatch},
		{signature: "routeTo(name string, record any)", compile: (*compiler).route, needs: aBatch},
		{signature: "reject(code, message string)", compile: (*compiler).reject},
		{signature: "cancelBatch(reason string)", compile: (*compiler).cancelBatch},
		{signature: "hintEndBatch()", compile: (*compiler).hintEndBatch, needs: aRecord},
		{signature: "debug(values ...any)", compile: (*compiler).debug},
		{signature: "message(text string)", compile: (*compiler).message, needs: aBatch},
		{signature: "event(name, text string)", compile: (*compiler).event, needs: aBatch},
		{signature: "logError(text string)", compile: (*compiler).logError, needs: aBatch},
		{signature: "publish(name string, value any)", compile: (*compiler).publish, needs: aBatch},
		{signature: "metric[T any](name string) T", compile: (*compiler).metric, needs: aBatch},
		reading("txnID() int", aBatch, operand{integer: func(m *Machine) int64 { return m.batch.Attempt().TxnID }}),
		reading("sourceName() string", aRecord, operand{text: func(m *Machine) string { return m.input.Origin.Source }}),
		reading("sourceLine() int", aRecord, operand{integer: func(m *Machine) int64 { return m.input.Origin.Line }}),
	}
}

func reading(signature string, needs need, read operand) builtin {
	return builtin{signature: signature, needs: needs, compile: func(*compiler, *ast.CallExpr) operand { return read }}
}

// findRoutes declares each route whose type can be told, even in a statement that has a mistake.
func (c *compiler) findRoutes(tree *ast.File) {
	for node := range ast.Preorder(tree) {
		call, ok := node.(*ast.CallExpr)
		if !ok {
			continue
		}
		name, record, routes := c.routeOf(call)
		if !routes || c.kindOf(record) != udr.KindRecord {
			continue
		}
		t := c.typeOf(record)
		if known := c.program.routes[addPort(&c.program.routes, port{name, t, call.Pos()})]; known.typ != t {
			c.mistakef(record, "the route %q carries %s, so it cannot carry %s too; use routeTo with another name", name, known.typ, t)
		}
	}
}

// routeOf reports whether call routes, and if so where and what.
func (c *compiler) routeOf(call *ast.CallExpr) (name string, record ast.Expr, routes bool) {
	switch callee := c.object(call.Fun); {
	case callee == c.outer.Scope().Lookup("route") && len(call.Args) == 1:
		return agent.MainRoute, call.Args[0], true
	case callee == c.outer.Scope().Lookup("routeTo") && len(call.Args) == 2 && c.sound(call.Args[0]):
		name, routes = c.constantText(call.Args[0], "the name of a route")
		return name, call.Args[1], routes
	}
	return "", nil, false
}

// addPort returns the position of the port that has the name of p, adding p if there is none.
func addPort(ports *[]port, p port) int {
	if i := slices.IndexFunc(*ports, func(known port) bool { return known.name == p.name }); i >= 0 {
		return i
	}
	*ports = append(*ports, p)
	return len(*ports) - 1
}

func (c *compiler) route(call *ast.CallExpr) operand {
	name, arg, routes := c.routeOf(call)
	if !routes {
		return operand{}
	}
	if c.kindOf(arg) != udr.KindRecord {
		return c.refuse(arg, "only a record can be routed, and %s is of type %s", types.ExprString(arg), c.typeOf(arg))
	}
	at := c.site(call)
	record := c.detached(arg)
	route := addPort(&c.program.routes, port{name, c.typeOf(arg), call.Pos()})
	return action(func(m *Machine) {
		v := record(m)
		// Routing gives a record an origin, which a global must not get.
		if r := at.record(v); r != m.input && r != m.newest {
			v = m.copy(at, v)
		}
		m.batch.Route(m.routes[route], v.Record())
	})
}

func (c *compiler) reject(call *ast.CallExpr) operand {
	code := parsed(c, call.Args[0], errorCode)
	message := c.expr(call.Args[1]).asText()
	return action(func(m *Machine) { panic(rejection{code(m), message(m)}) })
}

func (c *compiler) cancelBatch(call *ast.CallExpr) operand {
	reason := c.expr(call.Args[0]).asText()
	c.program.batchOnly = append(c.program.batchOnly, call.Pos())
	return action(func(m *Machine) { panic(cancellation{reason(m)}) })
}

func (c *compiler) hintEndBatch(call *ast.CallExpr) operand {
	c.program.hintsEnd = true
	c.program.batchOnly = append(c.program.batchOnly, call.Pos())
	return action(func(m *Machine) { m.hinted = true })
}

// debug must not decide what becomes of a record, so its arguments can change
// nothing, and neither their faults nor their steps count.
func (c *compiler) debug(call *ast.CallExpr) operand {
	values := make([]eval[udr.Value], len(call.Args))
	for i, arg := range call.Args {
		if c.hasEffects(arg) {
			c.mistakef(arg, "this has effects, but is computed only while debugging; put its result in a variable first")
		}
		values[i] = argument[udr.Value](c, arg)
	}
	return action(func(m *Machine) {
		if !m.batch.Debugging() {
			return
		}
		words := make([]string, len(values))
		for i, value := range values {
			words[i] = m.describe(value)
		}
		m.batch.Debug(strings.Join(words, " "))
	})
}

func (m *Machine) describe(value eval[udr.Value]) (text string) {
	defer func(steps int) {
		m.steps = steps
		if cause := recover(); cause != nil {
			f, isFault := cause.(fault)
			if !isFault {
				panic(cause)
			}
			text = "(" + f.message + ")"
		}
	}(m.steps)
	return value(m).String()
}

func (c *compiler) publish(call *ast.CallExpr) operand {
	name, ok := c.constantText(call.Args[0], "the name of a metric")
	if !ok || !c.isMetric(call.Args[1]) {
		return operand{}
	}
	t := c.typeOf(call.Args[1])
	metric := addPort(&c.program.publish, port{name, t, call.Pos()})
	if known := c.program.publish[metric].typ; known != t {
		return c.refuse(call.Args[1], "the metric %q is of type %s elsewhere, and %s here", name, known, t)
	}
	value := c.expr(call.Args[1]).asValue()
	return action(func(m *Machine) { m.batch.Publish(m.published[metric], value(m).Clone()) })
}

func (c *compiler) metric(call *ast.CallExpr) operand {
	name, ok := c.constantText(call.Args[0], "the name of a metric")
	if !ok || !c.isMetric(call) {
		return operand{}
	}
	metric := len(c.program.read)
	c.program.read = append(c.program.read, port{name, c.typeOf(call), call.Args[0].Pos()})
	return operand{value: func(m *Machine) udr.Value { return m.batch.Metric(m.read[metric]) }}
}

func (c *compiler) isMetric(e ast.Expr) bool {
	if isComposite(c.typeOf(e)) {
		c.mistakef(e, "a metric is a single value, not a record, list or map")
		return false
	}
	return true
}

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
