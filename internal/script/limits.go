package script

import (
	"errors"
	"fmt"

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
type site int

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
