package script

import (
	"go/ast"
	"go/token"
	"go/types"
	"strings"
	"time"

	"github.com/weir/weir/internal/table/tier"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// method is what a script can ask of a table.
type method struct {
	name            string
	params, results []param
	// compile returns the call, and the slots in which it leaves its results.
	compile func(*compiler, *ast.CallExpr) (exec, []int)
}

type param struct {
	name string
	// typ is nil for a quantity, since a method of go/types cannot be generic.
	typ *udr.Type
}

var foundResult = param{"found", udr.BoolType}

func methodsOf(table agent.Table) []method {
	if list, can := table.(listTable); can && list.HasSeveral() {
		return []method{rowsMethod(list)}
	}
	if tiers, can := table.(tierTable); can && tiers.HasTiers() {
		return []method{tierMethod(tiers, "graduated", tier.Ladder.Graduated), tierMethod(tiers, "volume", tier.Ladder.Volume)}
	}
	if bands, can := table.(bandTable); can && bands.HasBands() {
		return bandMethods(bands)
	}
	return []method{lookupMethod(table)}
}

func methodNames(table agent.Table) string {
	var names []string
	for _, m := range methodsOf(table) {
		names = append(names, m.name)
	}
	return strings.Join(names, " or ")
}

func keyParams(keys []udr.Field) (params []param) {
	for _, key := range keys {
		params = append(params, param{identifier(key.Name), key.Type})
	}
	return params
}

func timeParams(table agent.Table) []param {
	if table.HasValidity() {
		return []param{{"at", udr.TimeType}}
	}
	return nil
}

// tableVariable returns a variable whose type has the table's methods.
func (w *world) tableVariable(table agent.Table) types.Object {
	t := types.NewNamed(types.NewTypeName(token.NoPos, w.outer, "table", nil), types.NewStruct(nil, nil), nil)
	for _, m := range methodsOf(table) {
		receiver := types.NewParam(token.NoPos, w.pkg, "", t)
		signature := types.NewSignatureType(receiver, nil, nil, w.tuple(m.params), w.tuple(m.results), false)
		declared := types.NewFunc(token.NoPos, w.outer, m.name, signature)
		t.AddMethod(declared)
		w.methods[declared] = m
	}
	variable := types.NewVar(token.NoPos, w.outer, identifier(table.Name()), t)
	w.tables[variable] = table
	return variable
}

func (w *world) tuple(params []param) *types.Tuple {
	vars := make([]*types.Var, len(params))
	for i, p := range params {
		t := types.Universe.Lookup("any").Type()
		if p.typ != nil {
			t = w.goType(p.typ)
		}
		vars[i] = types.NewParam(token.NoPos, w.pkg, p.name, t)
	}
	return types.NewTuple(vars...)
}

// tableOf returns the table whose method a call is, or nil.
func (c *compiler) tableOf(call *ast.CallExpr) agent.Table {
	if selector, ok := ast.Unparen(call.Fun).(*ast.SelectorExpr); ok {
		return c.tables[c.object(selector.X)]
	}
	return nil
}

func (c *compiler) methodOf(call *ast.CallExpr) (_ method, found bool) {
	selector, ok := ast.Unparen(call.Fun).(*ast.SelectorExpr)
	if !ok {
		return method{}, false
	}
	m, found := c.methods[c.object(selector.Sel)]
	return m, found
}

// lookupTime compiles the last argument of a call, if its table has dates.
func (c *compiler) lookupTime(call *ast.CallExpr) eval[time.Time] {
	if !c.tableOf(call).HasValidity() {
		return fixed(time.Time{})
	}
	return argument[time.Time](c, call.Args[len(call.Args)-1])
}

// keyValues compiles arguments into slots in a row, so that passing them allocates nothing.
func (c *compiler) keyValues(args []ast.Expr) eval[[]udr.Value] {
	keys := make([]eval[udr.Value], len(args))
	for i, arg := range args {
		keys[i] = c.expr(arg).asValue()
	}
	first := c.newSlots(len(keys))
	return func(m *Machine) []udr.Value {
		values := m.vars[first : first+len(keys)]
		for i, key := range keys {
			values[i] = key(m)
		}
		return values
	}
}
