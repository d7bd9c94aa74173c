package collector

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"slices"
	"sync"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/bus"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/ledger/ship"
	"github.com/weir/weir/internal/record/resend"
	"github.com/weir/weir/pkg/agent"
)

const (
	// notedRequests is the most in one batch.
	notedRequests = 256
	// noteTries allows for a note that another collector is changing.
	noteTries = 5
)

// notebook implements [resend.Notebook]. A note is the checkpoint of a source, so the ledger lets one batch
// at a time change it, and only from what that has seen.
type notebook struct {
	*intake
	ctx   context.Context
	slots chan struct{}

	mu sync.Mutex
	// waiting has a key for as long as a goroutine works on its requests.
	waiting map[string][]*request
	// marks may be out of date.
	marks map[string]*agent.Mark
}

func newNotebook(ctx context.Context, in *intake) *notebook {
	return &notebook{
		intake: in, ctx: ctx, slots: make(chan struct{}, in.run.Workflow.Plan.Tasks()),
		waiting: map[string][]*request{}, marks: map[string]*agent.Mark{},
	}
}

// SubmitNoted implements [resend.Notebook].
func (n *notebook) SubmitNoted(key string, change resend.Change) (agent.Answer, error) {
	leave, err := n.enter()
	if err != nil {
		return agent.Answer{}, err
	}
	defer leave()
	r := &request{change: change, done: make(chan struct{})}
	n.mu.Lock()
	earlier, isAtWork := n.waiting[key]
	n.waiting[key] = append(earlier, r)
	n.mu.Unlock()
	if !isAtWork {
		go n.work(key)
	}
	<-r.done
	return r.answer, r.err
}

// Notes implements [resend.Notebook].
func (n *notebook) Notes() ([]agent.Mark, error) {
	return n.Ledger.Marks(n.ctx, n.run.Scope, n.name)
}

func (n *notebook) work(key string) {
	for waiting := n.take(key); waiting != nil; waiting = n.take(key) {
		began := time.Now()
		n.slots <- struct{}{}
		committed, err := n.commit(key, waiting)
		<-n.slots
		if committed != nil {
			answer(waiting, committed.Attempt.TxnID, committed.Effects)
		} else {
			refuse(waiting, err)
		}
		if err != nil {
			n.fail(err)
		}
		time.Sleep(gatherTime - time.Since(began))
	}
}

// take returns the requests of a key's next batch, or else nil, and then the work on that key has ended.
func (n *notebook) take(key string) []*request {
	n.mu.Lock()
	defer n.mu.Unlock()
	waiting := n.waiting[key]
	if len(waiting) == 0 {
		delete(n.waiting, key)
		return nil
	}
	count := min(len(waiting), notedRequests)
	n.waiting[key] = slices.Clone(waiting[count:])
	return waiting[:count]
}

// commit returns the part of some requests if it has committed, whatever has failed after that.
func (n *notebook) commit(key string, waiting []*request) (committed *ledger.Txn, err error) {
	for try := range noteTries {
		committed, err = n.send(key, waiting)
		if committed != nil || !errors.Is(err, ship.ErrContested) {
			break
		}
		time.Sleep(time.Duration(try) * gatherTime)
		if err := n.refresh(key); err != nil {
			return nil, err
		}
	}
	if committed == nil {
		return nil, err
	}
	mark := new(committed.Mark(committed.Effects))
	if len(mark.Note) == 0 && err == nil {
		err = n.Ledger.ForgetMark(n.ctx, n.run.Scope, n.name, *mark)
		mark = nil
	}
	n.remember(key, mark)
	return committed, err
}

func (n *notebook) refresh(key string) error {
	marks, err := n.Notes()
	n.remember(key, ship.MarksByKey(marks)[key])
	return err
}

func (n *notebook) remember(key string, mark *agent.Mark) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.marks[key] = mark
	if mark == nil {
		delete(n.marks, key)
	}
}

// send makes one try. If its claim runs out, another collector may give the same TxnID other requests,
// so the part is known by a random identity.
func (n *notebook) send(key string, waiting []*request) (committed *ledger.Txn, _ error) {
	n.mu.Lock()
	seen := n.marks[key]
	n.mu.Unlock()
	var data, note []byte
	if seen != nil {
		note = seen.Note
	}
	for _, r := range waiting {
		r.data, note = r.change(note)
		data = append(data, r.data...)
	}
	source := agent.Source{Key: key, Name: n.name, Identity: rand.Text(), Note: note, Size: int64(len(data))}
	own := n.shipper
	own.Origin.Open = func(ctx context.Context, txn ledger.Txn) (io.ReadCloser, error) {
		if txn.Source.Identity != source.Identity {
			return nil, fs.ErrNotExist
		}
		return bus.InMemory(data)(ctx)
	}
	own.Origin.Dispose = func(_ context.Context, txn ledger.Txn) error {
		if txn.Source.Identity == source.Identity {
			committed = &txn
		}
		return nil
	}
	_, err := own.Send(n.ctx, batch.Part{Kind: batch.KindRequests, Collector: n.name, Source: source}, seen)
	if committed == nil && (err == nil || errors.Is(err, ship.ErrSourceGone)) {
		return nil, ship.ErrContested
	}
	return committed, err
}
