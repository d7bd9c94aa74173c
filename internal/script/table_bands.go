package script

import (
	"go/ast"
	"slices"
	"time"

	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// stepsPerStretch is what a split takes for each piece, midnight and change of the clocks.
const stepsPerStretch = 16

// bandTable is a table whose rows may be time bands.
type bandTable interface {
	agent.Table
	HasBands() bool
	BandKeys() []udr.Field
	Piece() *udr.Type
	Band(records agent.Allocator, keys []udr.Value, at time.Time, zone *time.Location) *udr.Record
	Split(records agent.Allocator, keys []udr.Value, start time.Time, seconds int64, zone *time.Location, limit int) (pieces []udr.Value, stretches int, found bool)
}

func bandMethods(table bandTable) []method {
	keys := keyParams(table.BandKeys())
	zone := param{"zone", udr.StringType}
	return []method{{
		name:    "at",
		params:  slices.Concat(keys, []param{{"t", udr.TimeType}, zone}),
		results: []param{{"row", table.Row()}, foundResult},
		compile: func(c *compiler, call *ast.CallExpr) (exec, []int) { return c.bandAt(table, call) },
	}, {
		name:    "split",
		params:  slices.Concat(keys, []param{{"start", udr.TimeType}, {"seconds", udr.IntType}, zone}),
		results: []param{{"pieces", udr.ListType(table.Piece())}, foundResult},
		compile: func(c *compiler, call *ast.CallExpr) (exec, []int) { return c.splitByBands(table, call) },
	}}
}

func (c *compiler) bandAt(table bandTable, call *ast.CallExpr) (exec, []int) {
	width := len(table.BandKeys())
	keys := c.keyValues(call.Args[:width])
	when := argument[time.Time](c, call.Args[width])
	zone := c.zone(call.Args[width+1])
	at := c.site(call)
	columns := len(table.Row().Fields())
	result := c.newSlots(2)
	return func(m *Machine) flow {
		m.spend(at, columns)
		row := table.Band(m.batch, keys(m), when(m), zone(m).Location())
		m.vars[result] = udr.RecordValue(row)
		m.vars[result+1] = udr.BoolValue(row != nil)
		return next
	}, []int{result, result + 1}
}

func (c *compiler) splitByBands(table bandTable, call *ast.CallExpr) (exec, []int) {
	width := len(table.BandKeys())
	keys := c.keyValues(call.Args[:width])
	when := argument[time.Time](c, call.Args[width])
	length := c.expr(call.Args[width+1]).asInt()
	zone := c.zone(call.Args[width+2])
	at := c.site(call)
	cost := stepsPerStretch + len(table.Row().Fields())
	result := c.newSlots(2)
	unchecked := c.ignoresFound[call]
	return func(m *Machine) flow {
		chosen := keys(m)
		start := when(m)
		seconds := length(m)
		at.check(checkSeconds(seconds))
		if seconds > lastSecond-start.Unix() {
			at.fault(errTimeOutOfRange)
		}
		location := zone(m).Location()
		pieces, stretches, found := table.Split(m.batch, chosen, start, seconds, location, m.steps/cost)
		m.spend(at, stretches*cost)
		if !found && unchecked {
			at.faultf("the table %s has no bands for these arguments, and the script ignores the second result", table.Name())
		}
		m.vars[result] = udr.ListValue(pieces)
		m.vars[result+1] = udr.BoolValue(found)
		return next
	}, []int{result, result + 1}
}
