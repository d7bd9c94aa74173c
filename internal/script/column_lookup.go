package script

import (
	"go/ast"

	"github.com/weir/weir/internal/record/column"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// columnTable is a table that makes many lookups at once.
type columnTable interface {
	agent.Table
	// LookupColumns takes the arguments of the script's method, and returns rows that are absent where there is none.
	LookupColumns(pool *column.Pool, args []*column.Vector, rows column.Rows) *column.Vector
}

func (c *columnCompiler) isLookup(call *ast.CallExpr) bool {
	method, _ := c.methodOf(call)
	return method.name == lookupMethod(c.tableOf(call)).name
}

func (c *columnCompiler) lookup(table columnTable, call *ast.CallExpr) columnResults {
	args := c.arguments(call)
	first := c.newSlots(len(args))
	return func(x *columnRun, rows column.Rows, into []*column.Vector) {
		values := x.columns[first:][:len(args)]
		for i, arg := range args {
			values[i] = arg(x, rows)
		}
		records := table.LookupColumns(x.pool, values, rows)
		found := x.vector(udr.BoolType)
		for _, row := range rows {
			found.Ints[row] = column.Bit(!records.IsAbsent(row))
		}
		into[0], into[1] = records, found
	}
}
