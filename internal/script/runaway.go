package script

import (
	"fmt"

	"github.com/weir/weir/pkg/agent"
)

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
