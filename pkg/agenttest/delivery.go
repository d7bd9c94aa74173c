package agenttest

import (
	"errors"
	"fmt"
	"io"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/pkg/agent"
)

func (r *rig) visible() (string, error) {
	if r.Visible == nil {
		return "", nil
	}
	return r.Visible()
}

func (r *rig) requireVisible(want, otherwise string) error {
	got, err := r.visible()
	if err == nil && got != want {
		return fmt.Errorf("%s: the receiver saw %q, and now sees %q", otherwise, want, got)
	}
	return err
}

// deliver takes the last attempt through what follows a commit. before is what was visible at the start.
func (r *rig) deliver(winner *attempt, before string, result *Result) error {
	if err := r.discardLosers(); err != nil {
		return err
	}
	if err := r.publish(winner, result); err != nil {
		return fmt.Errorf("after the attempts that lost were discarded: %w", err)
	}
	published, err := r.visible()
	if err != nil {
		return err
	} else if r.Visible != nil && len(winner.staged) > 0 && published == before && len(result.Rejects) == 0 {
		return errors.New("nothing is visible after the batch was published")
	}
	if err := r.publish(winner, new(Result)); err != nil {
		return fmt.Errorf("in a second publishing: %w", err)
	}
	if err := r.requireVisible(published, "a second publishing has changed the output"); err != nil {
		return err
	}
	if err := r.discardLosers(); err != nil {
		return err
	}
	return r.requireVisible(published, "a second Discard has changed the output")
}

func (r *rig) discardLosers() error {
	p, err := r.start(false)
	for lost := 1; lost < r.attempts && err == nil; lost++ {
		err = p.pipeline.Discard(r.ctx, agent.Attempt{TxnID: txnID, Number: lost})
	}
	if err != nil {
		return fmt.Errorf("in Discard: %w", err)
	}
	return nil
}

// publish adds what the receiver refuses to result.
func (r *rig) publish(winner *attempt, result *Result) error {
	p, err := r.start(false)
	if err != nil {
		return err
	}
	if _, sends := p.value.(agent.Sender); sends {
		refused := &attempt{result: result}
		_, err := p.pipeline.Send(r.ctx, engine.Dispatch{
			TxnID: txnID, Committed: now, Staged: winner.staged,
			Queue:  func() (agent.Queue, error) { return agent.Queue{Claimed: now, Oldest: txnID}, nil },
			Read:   func(part int) ([]byte, error) { return winner.chunks[part], nil },
			Refuse: func(_ int64, entry batch.Entry, content io.Reader) error { return refused.Keep(entry, content) },
		})
		return err
	}
	sequences := map[string]int64{}
	for _, staged := range winner.staged {
		if staged.Numbered {
			sequences[staged.Counter()]++
			staged.Sequence = sequences[staged.Counter()]
		}
		_, err := p.pipeline.Publish(r.ctx, staged)
		if missing, isMissing := errors.AsType[*agent.MissingError](err); err != nil && (!isMissing || !missing.Undisturbed) {
			return err
		}
	}
	return nil
}
