package script

import (
	"errors"
	"fmt"

	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// The limits that turn a runaway script into a fault. They count work and not
// time, so that a retry gives the same result.
const (
	maxSteps     = 10_000_000
	maxTextBytes = 1 << 20
	maxItems     = 1_000_000

	// Work that takes memory costs about a step for each value's worth of it.
	bytesPerStep   = 32
	stepsPerChange = 8
)

var (
	errTooManySteps = fmt.Errorf("the call took more than %d steps", maxSteps)
	errTextTooLong  = fmt.Errorf("a string may not be longer than %d bytes", maxTextBytes)
	errTooManyItems = fmt.Errorf("a list or map may not have more than %d items", maxItems)
	errRowNotFound  = errors.New("the lookup found no row; test its second result before using the first")
)

// site is the line at which a fault is reported.
type site struct{ unit, line int32 }

func (at site) fault(err error) { panic(fault{at, err.Error()}) }

func (at site) faultf(format string, args ...any) { panic(fault{at, fmt.Sprintf(format, args...)}) }

func (at site) check(err error) {
	if err != nil {
		at.fault(err)
	}
}

func (at site) checkItems(n int) {
	if n > maxItems {
		at.fault(errTooManyItems)
	}
}

// record returns the record in v. Only a failed lookup leaves none.
func (at site) record(v udr.Value) *udr.Record {
	r := v.Record()
	if r == nil {
		at.fault(errRowNotFound)
	}
	return r
}

func (m *Machine) spend(at site, steps int) {
	m.steps -= steps
	if m.steps < 0 {
		at.fault(errTooManySteps)
	}
}

// spendOnText accounts for making a string of n bytes.
func (m *Machine) spendOnText(at site, n int) {
	if n > maxTextBytes {
		at.fault(errTextTooLong)
	}
	m.spend(at, n/bytesPerStep)
}

// spendOn accounts for visiting all of v.
func (m *Machine) spendOn(at site, v udr.Value) {
	m.spend(at, 1+len(v.Text())/bytesPerStep)
	switch v.Kind() {
	case udr.KindRecord:
		r := v.Record()
		for i := range r.Type().Fields() {
			m.spendOn(at, r.At(i))
		}
	case udr.KindList:
		for _, item := range v.List() {
			m.spendOn(at, item)
		}
	case udr.KindMap:
		for key, item := range v.Map().All() {
			m.spendOn(at, key)
			m.spendOn(at, item)
		}
	}
}

// found returns v, unless it is the row of a failed lookup.
func (at site) found(v udr.Value) udr.Value {
	if v.IsAbsent() {
		at.fault(errRowNotFound)
	}
	return v
}

// SkippedCode is the error code of a record on which a script was not run, since it had overrun on too many before it.
const SkippedCode = "SCRIPT_SKIPPED"

const (
	// maxOverruns in a row take a few seconds.
	maxOverruns = 20
	// overrunWeight is how many other records make up for an overrun.
	overrunWeight = 2
)

// runaway notices a script that keeps taking more than maxSteps, which would hold a large batch
// up for days. It counts within one attempt, so that a retry gives the same result.
type runaway struct {
	attempt agent.Attempt
	debt    int
	// cause is the latest overrun.
	cause string
}

func (r *runaway) noteOverrun(b agent.Batch, cause string) {
	if r.attempt != b.Attempt() {
		*r = runaway{attempt: b.Attempt()}
	}
	r.cause = cause
	r.debt += overrunWeight + 1 // the next record takes the 1 off, whatever becomes of it
	if r.hasGivenUp() {
		b.LogError(fmt.Errorf("%s, as on many records before; the rest of the batch goes to ECS as %s", cause, SkippedCode))
	}
}

func (r *runaway) hasGivenUp() bool { return r.debt > maxOverruns*overrunWeight }

// skips rejects the record at hand, if the script has been given up on in this batch.
func (r *runaway) skips(b agent.Batch) bool {
	switch {
	case r.debt == 0:
	case r.attempt != b.Attempt():
		r.debt = 0
	case r.hasGivenUp():
		b.Reject(SkippedCode, "not tried, since the script kept overrunning on the records before it: "+r.cause)
		return true
	default:
		r.debt--
	}
	return false
}
