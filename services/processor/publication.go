package processor

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/crashpoint"
	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/record/compression"
	"github.com/weir/weir/internal/state/keyed"
	"github.com/weir/weir/pkg/agent"
)

// maxRestages is how often one try makes a thing again that keeps being removed.
const maxRestages = 5

// publication is the publishing of one staged output. That it is missing may mean that it was
// published before a crash, or that someone has removed it. So if others can reach it, the
// ledger hears of each try before it is made.
type publication struct {
	*attempt
	index  int
	staged batch.Staged
	// known is what the ledger has.
	known ledger.Publication
}

func (a *attempt) publishStaged(ctx context.Context, index int) (agent.Delivery, error) {
	p := &publication{a, index, a.txn.Effects.Staged[index], a.txn.Publications[index]}
	for restages := 0; !p.known.Done; restages++ {
		vanished, err := p.try(ctx)
		switch {
		case err != nil:
		case vanished && restages == maxRestages:
			err = agent.Outage(fmt.Errorf("%s: something keeps removing its hidden files; have that pass over names that start with a dot", p.staged.Agent))
		case vanished:
			err = p.restage(ctx)
		}
		if err != nil {
			return agent.Delivery{}, err
		}
	}
	return p.known.Delivery, nil
}

// try publishes the thing, or reports that it is gone and surely was never published.
func (p *publication) try(ctx context.Context) (vanished bool, _ error) {
	exposed := p.staged.Copy != nil
	first := exposed && p.known == ledger.Publication{}
	if exposed {
		if err := p.record(ctx, ledger.Publication{Publisher: rand.Text()}); err != nil {
			return false, err
		}
	}
	delivery, err := p.show(ctx)
	missing, isMissing := errors.AsType[*agent.MissingError](err)
	switch {
	case isMissing && first: // the ledger refuses this if another try has begun since
		return true, p.record(ctx, ledger.Publication{})
	case isMissing && !missing.Undisturbed:
		return false, p.doubt(ctx, delivery, err)
	case isMissing, err == nil:
	case first && !retry.IsTransient(err): // it was refused, so it is sure not to be visible
		return false, errors.Join(err, p.record(ctx, ledger.Publication{}))
	default:
		return false, err
	}
	crashpoint.Reach(crashpoint.Visible)
	done := ledger.Publication{Done: true, Delivery: delivery}
	if !exposed {
		p.known = done
		return false, nil
	}
	return false, p.record(ctx, done)
}

// show has the forwarder publish. A slow try keeps taking new names, which tells the collector
// not to ask another processor, and ends the try if one has begun all the same.
func (p *publication) show(ctx context.Context) (agent.Delivery, error) {
	if p.staged.Copy == nil {
		return p.pipeline.Publish(ctx, p.staged)
	}
	trying, stop := context.WithCancelCause(ctx)
	var renewing sync.WaitGroup
	defer renewing.Wait()
	defer stop(nil)
	renewing.Go(func() {
		for retry.Sleep(trying, batch.LeaseTime/3) == nil {
			if err := p.record(ctx, ledger.Publication{Publisher: rand.Text()}); isOvertaken(err) {
				stop(err)
			}
		}
	})
	delivery, err := p.pipeline.Publish(trying, p.staged)
	if err != nil && trying.Err() != nil {
		err = context.Cause(trying)
	}
	return delivery, err
}

func (p *publication) record(ctx context.Context, now ledger.Publication) error {
	err := p.Ledger.SetPublication(ctx, p.txn.Attempt.TxnID, p.index, p.known, now)
	if err == nil {
		p.known = now
	}
	return err
}

// doubt leaves the question to an operator.
func (p *publication) doubt(ctx context.Context, delivery agent.Delivery, cause error) error {
	if err := p.record(ctx, ledger.Publication{InDoubt: true, Delivery: delivery}); err != nil {
		return err
	}
	remedy := "put it back and run again"
	if p.staged.Copy != nil {
		remedy = fmt.Sprintf("run weir resolve %d --lost", p.txn.Attempt.TxnID)
	}
	return fmt.Errorf("%w, and weir cannot tell whether it was published as %s; if the receiver has had that file, run weir resolve %d --received; if not, %s",
		cause, delivery.Location, p.txn.Attempt.TxnID, remedy)
}

func (p *publication) restage(ctx context.Context) error {
	content := compression.NewReader(keyed.Compression, keyed.Join(p.staged.Copy, host{p.attempt, ctx}.readChunk))
	if err := p.pipeline.Restage(ctx, p.staged, content); err != nil {
		return err
	}
	return p.run.Announce(ctx, p.Bus, batch.Event{Type: batch.TypeAlert, Level: batch.Warning, Agent: p.staged.Agent, Message: fmt.Sprintf(
		"the hidden file of batch %d was removed before it was published, and has been made again; whoever took it must not use it", p.txn.Attempt.TxnID)})
}
