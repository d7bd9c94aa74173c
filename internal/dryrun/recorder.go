package dryrun

import (
	"cmp"
	"context"
	"strconv"

	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// recorder is a forwarder that delivers to a tape.
type recorder struct {
	tape    *tape
	attempt int64
	given   bool
	err     error
}

func (r *recorder) Prepare(agent.Batch) error {
	*r = recorder{tape: r.tape, attempt: r.tape.begin()}
	return nil
}

// Witness implements [plan.Witness].
func (r *recorder) Witness(record *udr.Record) {
	r.given, r.err = true, cmp.Or(r.err, r.tape.add(r.attempt, record))
}

func (r *recorder) Consume(b agent.Batch, record *udr.Record) error {
	r.Witness(record)
	return r.ConsumeBytes(b, nil, 1)
}

func (r *recorder) ConsumeBytes(b agent.Batch, _ []byte, records int) error {
	b.Delivered(records)
	return r.err
}

func (r *recorder) Stage(agent.Batch) ([]agent.Staged, error) {
	if !r.given {
		return nil, nil
	}
	return []agent.Staged{{Note: strconv.AppendInt(nil, r.attempt, 10)}}, nil
}

func (r *recorder) Publish(_ context.Context, staged agent.Staged) (agent.Delivery, error) {
	attempt, err := strconv.ParseInt(string(staged.Note), 10, 64)
	r.tape.commit(attempt)
	return agent.Delivery{}, err
}

func (*recorder) Discard(context.Context, agent.Attempt) error { return nil }
