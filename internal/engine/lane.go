package engine

import (
	"fmt"
	"time"

	"github.com/weir/weir/internal/batch/trail"
	"github.com/weir/weir/internal/record/codec"
	"github.com/weir/weir/internal/record/column"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// lane is what goes with a block from agent to agent. A pipeline has a second one for a [relay].
type lane struct {
	pool         column.Pool
	inboxes      []inbox // of each step
	encoder      codec.Encoder
	encoded      []byte
	fingerprints trail.Fingerprinter

	active *step // whose code is running
	lapped time.Time
	// ranked means that the plan has a join, for which each record's rank is kept.
	ranked   bool
	lastRank int

	effects     []effect
	effectBytes int
	// metrics holds those of each agent as it left the block, while another lane is at work too.
	metrics []udr.Value

	gathered
	// notes points to trail, unless the batch keeps none.
	notes *trail.Writer
	trail trail.Writer

	// relay is set while another lane is at work too, and number is then that of the present block.
	relay  *relay
	number int64
}

// gathered is what a lane has of the batch's result, in no order that matters.
type gathered struct {
	// entered counts the records that came from outside the graph, and rolled those that wait for their file.
	entered, rolled int64
	// digest adds up the records on the boundary.
	digest  uint64
	remarks []agent.Remark
}

func newLane(steps int) *lane { return &lane{inboxes: make([]inbox, steps)} }

func (l *lane) reset(keepsTrail, ranked bool) {
	l.pool.Reset()
	for i, in := range l.inboxes {
		l.inboxes[i] = inbox{records: in.records[:0], ranks: in.ranks[:0], bytes: in.bytes[:0]}
	}
	l.dropEffects()
	l.gathered = gathered{}
	l.ranked = ranked
	l.notes = nil
	if keepsTrail {
		l.notes, l.trail = &l.trail, trail.Writer{}
	}
}

// lap puts the time since the last lap down to an agent, or to none.
func (l *lane) lap(s *step) {
	now := time.Now()
	if s != nil {
		s.busy += now.Sub(l.lapped)
	}
	l.lapped = now
}

// guard turns an agent's panic into a cancellation.
func (l *lane) guard(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = &Cancellation{Agent: l.active.node.Name, Reason: fmt.Sprint("the agent panicked: ", cause)}
		}
	}()
	return work()
}
