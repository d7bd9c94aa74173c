package script

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// prefetchSteps is what a prefetcher may spend on a record. More would cost more than it saves.
const prefetchSteps = 32

// prefetchingTable is a table that gains from hearing of many lookups before they are made.
type prefetchingTable interface {
	OutgrowsCache() bool
	Prefetch(keys []udr.Value, numbers []string)
}

// prefetcher guesses the arguments of one lookup of consume, by running only the definitions that
// they rest on. It changes nothing but local variables, so a wrong guess only costs time.
type prefetcher struct {
	table  prefetchingTable
	param  int
	define exec
	keys   []eval[udr.Value]
	number eval[string]
}

// findPrefetchers makes one for each lookup that consume comes to unless it returns first.
func (c *compiler) findPrefetchers(consume *function) {
	for selector, selection := range c.info.Selections {
		// Such a field runs a build's own code, and to read it changes its record.
		if selection.Kind() == types.FieldVal && c.typeOf(selector.X).Fields()[selection.Index()[0]].Computed {
			return
		}
	}
	var before []*ast.AssignStmt
	for _, s := range consume.decl.Body.List {
		if conditional, ok := s.(*ast.IfStmt); ok {
			s = conditional.Init
		}
		assignment, ok := s.(*ast.AssignStmt)
		if !ok {
			continue
		}
		if call, ok := ast.Unparen(assignment.Rhs[0]).(*ast.CallExpr); ok {
			c.addPrefetcher(call, consume.params[0], before)
		}
		if assignment.Tok == token.DEFINE {
			before = append(before, assignment)
		}
	}
}

func (c *compiler) addPrefetcher(call *ast.CallExpr, param *types.Var, before []*ast.AssignStmt) {
	table, prefetches := c.tableOf(call).(prefetchingTable)
	wanted := map[types.Object]bool{}
	method, _ := c.methodOf(call)
	if !prefetches || !method.prefetches || !c.wants(wanted, call) {
		return
	}
	var definitions []ast.Stmt
	for _, definition := range slices.Backward(before) {
		if !slices.ContainsFunc(definition.Lhs, func(e ast.Expr) bool { return wanted[c.object(e)] }) {
			continue
		}
		for _, name := range definition.Lhs {
			delete(wanted, c.object(name))
		}
		if !c.wants(wanted, definition.Rhs...) {
			return
		}
		definitions = slices.Insert(definitions, 0, ast.Stmt(definition))
	}
	delete(wanted, param)
	if len(wanted) == 0 {
		keys, number := c.lookupKeys(call)
		c.program.prefetchers = append(c.program.prefetchers, prefetcher{table, c.slot(param), c.block(definitions), keys, number})
	}
}

// wants adds the local variables that some expressions read, and reports whether it does no harm to compute those twice.
func (c *compiler) wants(locals map[types.Object]bool, expressions ...ast.Expr) bool {
	harmless := !slices.ContainsFunc(expressions, c.hasEffects)
	for _, e := range expressions {
		c.walkCalls(e, map[*function]bool{}, func(call *ast.CallExpr) {
			b, _ := c.builtinOf(call.Fun)
			harmless = harmless && !b.foreign && b.needs != aBatch
		})
		for node := range ast.Preorder(e) {
			name, _ := node.(*ast.Ident)
			if v, ok := c.info.Uses[name].(*types.Var); ok && !v.IsField() && !c.isGlobal(v) && c.tables[v] == nil {
				locals[v] = true
			}
		}
	}
	return harmless
}

// PreviewBlock has large tables fetch the rows that the block will look up.
func (m *Machine) PreviewBlock(b agent.Batch, block []*udr.Record) error {
	for i := range m.program.prefetchers {
		if s := &m.program.prefetchers[i]; m.initial != nil && s.table.OutgrowsCache() {
			m.batch = b
			m.prefetchKeys = m.prefetchKeys[:0]
			m.prefetchNumbers = m.prefetchNumbers[:0]
			m.runPrefetcher(s, block)
			s.table.Prefetch(m.prefetchKeys, m.prefetchNumbers)
		}
	}
	return nil
}

// runPrefetcher gives up at the first fault, which consume may well have guarded against.
func (m *Machine) runPrefetcher(s *prefetcher, block []*udr.Record) {
	defer func() {
		if cause := recover(); cause != nil {
			if _, isFault := cause.(fault); !isFault {
				panic(cause)
			}
		}
	}()
	for _, r := range block {
		m.input = r
		m.steps = prefetchSteps
		m.vars[s.param] = udr.RecordValue(r)
		s.define(m)
		for _, key := range s.keys {
			m.prefetchKeys = append(m.prefetchKeys, key(m))
		}
		m.prefetchNumbers = append(m.prefetchNumbers, s.number(m))
	}
}
