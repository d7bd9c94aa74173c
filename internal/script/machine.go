package script

import (
	"slices"

	"github.com/weir/weir/internal/format/localtime"
	"github.com/weir/weir/internal/format/scalar"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// FaultCode is the error code of a record on which a script faulted.
const FaultCode = "SCRIPT_FAULT"

// argumentSlot holds what a hook is called with.
const argumentSlot = 0

// Machine runs a [Program] for one agent value. Its methods are the phases of an agent.
type Machine struct {
	program *Program
	consume exec
	// batching is nil in a realtime workflow.
	batching agent.Batching

	routes          []agent.Route
	published, read []agent.Metric
	zones           map[string]*localtime.Zone
	layouts         map[layoutKey]*scalar.Layout

	vars []udr.Value
	// initial is vars as initialize left it, or nil before that.
	initial []udr.Value
	// attempt is the one for which the globals were last reset.
	attempt   agent.Attempt
	runaway   runaway
	columnRun columnRun

	// The rest belongs to the present call.
	batch agent.Batch
	// input is nil outside consume.
	input *udr.Record
	// newest is the record that the call made last.
	newest  *udr.Record
	steps   int
	journal []change
	hinted  bool
}

// change is what a part of a global held before the present call wrote to it.
type change struct {
	cell cell
	old  udr.Value
}

// The panics that end a call early.
type (
	fault struct {
		at      site
		message string
	}
	rejection    struct{ code, message string }
	cancellation struct{ reason string }
)

// Prepare resets the globals and runs beginBatch.
func (m *Machine) Prepare(b agent.Batch) error {
	if m.reset(b) {
		m.call(b, nil, m.program.hooks[hookBeginBatch])
	}
	return nil
}

// reset makes the globals as initialize leaves them, and reports whether it could.
func (m *Machine) reset(b agent.Batch) bool {
	m.attempt = b.Attempt()
	if m.initial == nil {
		if !m.call(b, nil, m.program.setup) || !m.call(b, nil, m.program.hooks[hookInitialize]) {
			return false
		}
		m.initial = slices.Clone(m.vars)
	}
	for _, g := range m.program.globals {
		m.vars[g.slot] = m.initial[g.slot]
		if g.owner {
			m.vars[g.slot] = m.initial[g.slot].Clone()
		}
	}
	return true
}

// Consume runs consume.
func (m *Machine) Consume(b agent.Batch, r *udr.Record) error {
	if m.initial == nil && !m.reset(b) || m.runaway.skips(b) {
		return nil
	}
	m.vars[argumentSlot] = udr.RecordValue(r)
	if m.call(b, r, m.consume) && m.hinted {
		m.batching.HintEnd()
	}
	return nil
}

// Finish runs endBatch.
func (m *Machine) Finish(b agent.Batch) error {
	if m.initial != nil {
		m.call(b, nil, m.program.hooks[hookEndBatch])
	}
	return nil
}

// Cancelled runs cancelled.
func (m *Machine) Cancelled(b agent.Batch, reason string) {
	// The batch may have been cancelled before it reached Prepare.
	if m.attempt != b.Attempt() {
		m.reset(b)
	}
	if m.initial != nil {
		m.vars[argumentSlot] = udr.StringValue(reason)
		m.call(b, nil, m.program.hooks[hookCancelled])
	}
}

// call runs a hook, which may be nil, and reports whether it ran to its end.
func (m *Machine) call(b agent.Batch, input *udr.Record, hook exec) (completed bool) {
	if hook == nil {
		return true
	}
	m.batch = b
	m.input = input
	m.newest = nil
	m.steps = maxSteps
	m.journal = m.journal[:0]
	m.hinted = false
	defer func() {
		if !completed {
			m.abandon(recover())
		}
	}()
	hook(m)
	return true
}

// abandon undoes the call's changes to globals, and tells the batch why it ended.
func (m *Machine) abandon(cause any) {
	for _, change := range slices.Backward(m.journal) {
		change.cell.set(change.old)
	}
	switch cause := cause.(type) {
	case rejection:
		m.batch.Reject(cause.code, cause.message)
	case cancellation:
		m.batching.Cancel(cause.reason)
	case fault:
		message := m.program.source.describe(cause.at) + ": " + cause.message
		if m.input == nil && m.batching != nil {
			m.batching.Cancel(message)
		} else {
			m.batch.Reject(FaultCode, message)
		}
		if m.input != nil && m.steps < 0 {
			m.runaway.noteOverrun(m.batch, message)
		}
	default:
		panic(cause)
	}
}

// write sets a cell that belongs to a global, such that abandon can undo it. Outside
// consume there is nothing to undo, since the whole batch would be cancelled.
func (m *Machine) write(at site, to cell, v udr.Value) {
	if m.input != nil {
		m.spend(at, stepsPerChange)
		m.journal = append(m.journal, change{to, to.get()})
	}
	to.set(v)
}

func (m *Machine) newRecord(at site, t *udr.Type) *udr.Record {
	m.spend(at, len(t.Fields()))
	m.newest = m.batch.New(t)
	return m.newest
}

// copy returns a value that may be changed, and that lasts until the call ends.
func (m *Machine) copy(at site, v udr.Value) udr.Value {
	m.spendOn(at, v)
	if v.Kind() != udr.KindRecord {
		return v.Clone()
	}
	r := m.newRecord(at, v.Record().Type())
	r.CopyFrom(v.Record())
	return udr.RecordValue(r)
}

// keep returns a value that may be changed, and that lasts.
func (m *Machine) keep(at site, v udr.Value) udr.Value {
	m.spendOn(at, v)
	return v.Clone()
}
