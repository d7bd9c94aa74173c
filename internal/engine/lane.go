package engine

import (
	"fmt"
	"time"

	"github.com/weir/weir/internal/batch/trail"
	"github.com/weir/weir/internal/record/arena"
	"github.com/weir/weir/internal/record/codec"
	"github.com/weir/weir/pkg/udr"
)

// lane is what goes with a block from agent to agent. A pipeline has a second one for a [relay].
type lane struct {
	arena    arena.Arena
	inboxes  []inbox // of each step
	encoder  codec.Encoder
	spelling []byte

	active *step // whose code is running
	lapped time.Time
	// entered counts the records that came from outside the graph, and digest adds up those on the edge.
	entered int64
	digest  uint64
	// notes points to trail, unless the batch keeps none.
	notes *trail.Writer
	trail trail.Writer

	// relay is set while another lane is at work too, and number is then that of the present block.
	relay  *relay
	number int64
}

// inbox is what waits for an agent: records, or bytes and the number of records in them.
type inbox struct {
	records []*udr.Record
	bytes   []byte
	inBytes int
}

func (in *inbox) hasBytes() bool { return len(in.bytes) > 0 || in.inBytes > 0 }

func newLane(steps int) *lane { return &lane{inboxes: make([]inbox, steps)} }

func (l *lane) reset(keepsTrail bool) {
	l.arena.Reset()
	for i, in := range l.inboxes {
		l.inboxes[i] = inbox{records: in.records[:0], bytes: in.bytes[:0]}
	}
	l.entered = 0
	l.digest = 0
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
			err = &Cancellation{l.active.node.Name, fmt.Sprint("the agent panicked: ", cause)}
		}
	}()
	return work()
}
