package script

import (
	"github.com/weir/weir/internal/record/column"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// A consume that changes no global and has no loop is compiled a second time, to work on whole columns. That code has
// no effects and no messages: a row that would fault, reject, or do anything but route one record is left alone, and
// then goes through the closures. Such a row stays in its vectors, with values that mean nothing.

// columnEval computes an expression for some rows, of which there is at least one.
type columnEval func(x *columnRun, rows column.Rows) *column.Vector

// columnExec runs a statement for some rows, and returns those that go on to the next.
type columnExec func(x *columnRun, rows column.Rows) column.Rows

// columnRun is a call of consume on a block.
type columnRun struct {
	*Machine
	pool *column.Pool
	size int
	// columns holds the local variables by slot. An assignment makes a new vector, so they can be shared.
	columns []*column.Vector
	out     *column.Result
	// resting is how many blocks are yet to go through the closures, since most rows of one were left alone.
	resting int
	// spent counts the steps of the block at hand, and so the text that its columns hold.
	spent int
}

// blockSteps make at most 32 MB of text. The rows that are left then go through the closures, which keep none.
const blockSteps = 1 << 20

// restBlocks keeps the work that is wasted on such a script to a few percent.
const restBlocks = 16

// TakesColumns implements [column.Consumer].
func (m *Machine) TakesColumns(b agent.Batch) bool {
	if m.columnRun.resting > 0 {
		m.columnRun.resting--
		return false
	}
	return m.program.onColumns != nil && m.initial != nil && m.runaway.debt == 0 && !b.Debugging()
}

// ConsumeColumns implements [column.Consumer].
func (m *Machine) ConsumeColumns(b column.Batch, in column.Block, out *column.Result) (taken bool, _ error) {
	x := &m.columnRun
	x.pool = in.Pool()
	x.size = in.Records.Len()
	x.out = out
	x.spent = 0
	x.columns[argumentSlot] = in.Records
	m.batch = b
	m.input = nil
	m.program.onColumns(x, in.Rows)
	if alone := out.Having(column.Alone, in.Rows, x.pool); len(alone) > restBlocks && 2*len(alone) > len(in.Rows) {
		x.resting = restBlocks
	}
	return true, nil
}

func (x *columnRun) leaveAlone(row int32) { x.out.Outcomes[row] = column.Alone }

// leaveAllAlone stands for a statement that only the closures can run.
func leaveAllAlone(x *columnRun, rows column.Rows) column.Rows {
	for _, row := range rows {
		x.leaveAlone(row)
	}
	return nil
}

// requireFound leaves alone the rows in which a lookup has found nothing.
func (x *columnRun) requireFound(records *column.Vector, rows column.Rows) *column.Vector {
	if records.Absent == nil {
		return records
	}
	for _, row := range rows {
		if records.Absent[row] {
			x.leaveAlone(row)
		}
	}
	return records
}

func (x *columnRun) vector(t *udr.Type) *column.Vector { return x.pool.Vector(t, x.size) }

// split parts rows by a condition.
func (x *columnRun) split(holds *column.Vector, rows column.Rows) (yes, no column.Rows) {
	yes, no = x.pool.Scratch(len(rows)), x.pool.Scratch(len(rows))
	count := 0
	for i, row := range rows {
		yes[count], no[i-count] = row, row
		count += int(holds.Ints[row])
	}
	return yes[:count], no[:len(rows)-count]
}

// union is the reverse of split.
func (x *columnRun) union(a, b column.Rows) column.Rows {
	if len(a) == 0 {
		return b
	}
	if len(b) == 0 {
		return a
	}
	all := x.pool.Scratch(len(a) + len(b))[:0]
	for len(a) > 0 && len(b) > 0 {
		if a[0] < b[0] {
			all, a = append(all, a[0]), a[1:]
		} else {
			all, b = append(all, b[0]), b[1:]
		}
	}
	return append(append(all, a...), b...)
}

// route sends records on. A row that has routed one already is left alone.
func (x *columnRun) route(port int, records *column.Vector, rows column.Rows) {
	route := x.routes[port]
	if earlier := x.out.Routed[route]; earlier != nil {
		records = column.Merge(earlier, records, rows)
	}
	x.out.Routed[route] = records
	outcomes, routed := x.out.Outcomes, column.Routed(route)
	for _, row := range rows {
		if outcomes[row] == column.Filtered {
			outcomes[row] = routed
		} else {
			outcomes[row] = column.Alone
		}
	}
}
