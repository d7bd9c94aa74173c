package script

import (
	"go/ast"

	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

func lookupMethod(table agent.Table) method {
	name, params := "lookup", keyParams(table.Keys())
	if table.HasPrefix() {
		name = "longest"
		params = append(params, param{"number", udr.StringType})
	}
	if table.HasOrigin() {
		params = append(params, param{"caller", udr.StringType})
	}
	return method{
		name:    name,
		params:  append(params, timeParams(table)...),
		results: []param{{"row", table.Row()}, foundResult},
		compile: (*compiler).lookup,
	}
}

// lookup compiles the method of a table. A row that is not found is absent, so any use of it faults.
func (c *compiler) lookup(call *ast.CallExpr) (exec, []int) {
	table := c.tableOf(call)
	keys, number := c.lookupKeys(call)
	when := c.lookupTime(call)
	var caller eval[string]
	if table.HasOrigin() {
		caller = c.expr(call.Args[len(keys)+1]).asText()
	}
	at := c.site(call)
	columns := len(table.Row().Fields())
	firstKey := c.newSlots(len(keys))
	result := c.newSlots(2)
	return func(m *Machine) flow {
		values := m.vars[firstKey : firstKey+len(keys)]
		for i, key := range keys {
			values[i] = key(m)
		}
		m.spend(at, columns) // for the memory of the row
		var row *udr.Record
		if caller == nil {
			row = table.Lookup(m.batch, values, number(m), when(m))
		} else {
			row = table.LookupFrom(m.batch, values, number(m), caller(m), when(m))
		}
		m.vars[result], m.vars[result+1] = udr.RecordValue(row), udr.BoolValue(row != nil)
		return next
	}, []int{result, result + 1}
}

func (c *compiler) lookupKeys(call *ast.CallExpr) (keys []eval[udr.Value], number eval[string]) {
	table := c.tableOf(call)
	for i := range table.Keys() {
		keys = append(keys, c.expr(call.Args[i]).asValue())
	}
	if table.HasPrefix() {
		return keys, c.expr(call.Args[len(keys)]).asText()
	}
	return keys, fixed("")
}
