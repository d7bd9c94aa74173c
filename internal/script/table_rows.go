package script

import (
	"go/ast"
	"time"

	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// listTable is a table that may have several rows for a key.
type listTable interface {
	agent.Table
	HasSeveral() bool
	Rows(records agent.Allocator, keys []udr.Value, at time.Time) (valid []udr.Value, searched int)
}

func rowsMethod(table listTable) method {
	return method{
		name:    "rows",
		params:  append(keyParams(table.Keys()), timeParams(table)...),
		results: []param{{"rows", udr.ListType(table.Row())}},
		compile: func(c *compiler, call *ast.CallExpr) (exec, []int) { return c.rows(table, call) },
	}
}

func (c *compiler) rows(table listTable, call *ast.CallExpr) (exec, []int) {
	keys := c.keyValues(call.Args[:len(table.Keys())])
	when := c.lookupTime(call)
	at := c.site(call)
	columns := len(table.Row().Fields())
	result := c.newSlots(1)
	return func(m *Machine) flow {
		rows, searched := table.Rows(m.batch, keys(m), when(m))
		at.checkItems(len(rows))
		m.spend(at, 1+searched+len(rows)*columns)
		m.vars[result] = udr.ListValue(rows)
		return next
	}, []int{result}
}
