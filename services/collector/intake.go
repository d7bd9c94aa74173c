package collector

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/ledger/ship"
	"github.com/weir/weir/internal/record/resend"
	"github.com/weir/weir/pkg/agent"
)

const (
	// gatherTime is the least time between the starts of two batches, so that requests share their syncs.
	gatherTime = 10 * time.Millisecond
	// A batch takes no further request once it has batchBytes.
	batchBytes = 2 << 20
	// queueBytes is the most that a listener's requests may hold, however few they are.
	queueBytes = 64 << 20
)

var errStopped = errors.New("the workflow is stopping")

// intake implements [agent.Intake] for one listener.
type intake struct {
	*Collection
	name string
	fail func(error)

	requests chan *request
	closed   chan struct{}
	bytes    atomic.Int64
}

// request is the bytes of one sender, who waits for done.
type request struct {
	data []byte
	// change, if it is set, makes the data.
	change resend.Change
	done   chan struct{}
	answer agent.Answer
	err    error
}

func newIntake(c *Collection, name string, fail func(error)) *intake {
	return &intake{Collection: c, name: name, fail: fail, requests: make(chan *request), closed: make(chan struct{})}
}

func (in *intake) close() { close(in.closed) }

// Submit implements [agent.Intake].
func (in *intake) Submit(read func() ([]byte, error)) (agent.Answer, error) {
	leave, err := in.enter()
	if err != nil {
		return agent.Answer{}, err
	}
	defer leave()
	data, err := read()
	if err != nil || len(data) == 0 {
		return agent.Answer{}, err
	}
	defer in.bytes.Add(-int64(len(data)))
	if in.bytes.Add(int64(len(data))) > queueBytes {
		return agent.Answer{}, agent.ErrQueueFull
	}
	r := &request{data: data, done: make(chan struct{})}
	select {
	case in.requests <- r:
		<-r.done
		return r.answer, r.err
	case <-in.closed:
		return agent.Answer{}, errStopped
	}
}

// enter takes a place in the queue.
func (in *intake) enter() (leave func(), _ error) {
	if pause := *in.paused.Load(); pause != nil {
		return nil, pause
	}
	queue := in.run.Workflow.Plan.Queue()
	if in.bytes.Load() > queueBytes || !queue.Enter() {
		return nil, agent.ErrQueueFull
	}
	return queue.Leave, nil
}

// gather makes batches of the requests that wait, until the intake is closed.
func (in *intake) gather(ctx context.Context) {
	var tasks sync.WaitGroup
	defer tasks.Wait()
	slots := make(chan struct{}, in.run.Workflow.Plan.Tasks())
	for last := (time.Time{}); ; last = time.Now() {
		slots <- struct{}{}
		var waiting []*request
		select {
		case first := <-in.requests:
			time.Sleep(gatherTime - time.Since(last))
			waiting = in.takeWaiting(first)
		case <-in.closed:
			return
		}
		tasks.Go(func() {
			defer func() { <-slots }()
			in.deliver(ctx, waiting)
		})
	}
}

func (in *intake) takeWaiting(first *request) []*request {
	waiting := []*request{first}
	for size := len(first.data); size < batchBytes; {
		select {
		case r := <-in.requests:
			waiting, size = append(waiting, r), size+len(r.data)
		default:
			return waiting
		}
	}
	return waiting
}

// deliver answers the senders as soon as their batch has committed, or cannot.
func (in *intake) deliver(ctx context.Context, waiting []*request) {
	source := agent.Source{Key: rand.Text(), Name: in.name}
	for _, r := range waiting {
		source.Size += int64(len(r.data))
	}
	var answered sync.Once
	own := in.shipper
	own.Origin.Committed = func(txnID int64, effects batch.Effects) { answered.Do(func() { answer(waiting, txnID, effects) }) }
	own.Origin.Open = func(context.Context, ledger.Txn) (io.ReadCloser, error) {
		parts := make([]io.Reader, len(waiting))
		for i, r := range waiting {
			parts[i] = bytes.NewReader(r.data)
		}
		return io.NopCloser(io.MultiReader(parts...)), nil
	}
	_, err := own.Send(ctx, batch.Part{Kind: batch.KindRequests, Collector: in.name, Source: source}, nil)
	if err != nil {
		in.fail(err)
	}
	answered.Do(func() { refuse(waiting, cmp.Or(err, errStopped)) })
}

func refuse(waiting []*request, cause error) {
	for _, r := range waiting {
		r.err = cause
		close(r.done)
	}
}

// answer gives each request the remarks on its own bytes.
func answer(waiting []*request, txnID int64, effects batch.Effects) {
	remarks := slices.Clone(effects.Remarks)
	var start int64
	for _, r := range waiting {
		r.answer = agent.Answer{TxnID: txnID, Cancelled: effects.Cancelled}
		for ; len(remarks) > 0 && remarks[0].Offset < start+int64(len(r.data)); remarks = remarks[1:] {
			remarks[0].Offset -= start
			r.answer.Remarks = append(r.answer.Remarks, remarks[0])
		}
		start += int64(len(r.data))
		close(r.done)
	}
}

// farewell is how long the requests that have been taken may go on after a stop.
const farewell = 10 * time.Second

// listening is a run's listeners at work.
type listening struct {
	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup

	mu sync.Mutex
	// failure is what has gone wrong since the last scan.
	failure error
}

// listen starts the listeners, or returns what has gone wrong since it was last called.
func (c *Collection) listen(ctx context.Context) error {
	if l := c.listening; l != nil {
		if l.ctx.Err() != nil { // one has ended, so the next scan starts them again
			c.stopListening()
		}
		l.mu.Lock()
		defer l.mu.Unlock()
		failure := l.failure
		l.failure = nil
		return failure
	}
	l := new(listening)
	l.ctx, l.stop = context.WithCancel(ctx)
	for name, listener := range c.run.Workflow.Plan.Listeners() {
		l.running.Go(func() { l.serve(newIntake(c, name, l.fail), listener) })
	}
	c.listening = l
	return nil
}

func (l *listening) serve(in *intake, listener agent.Listener) {
	working, end := context.WithCancel(context.WithoutCancel(l.ctx))
	context.AfterFunc(l.ctx, func() { time.AfterFunc(farewell, end) })
	l.running.Go(func() { in.gather(working) })
	if err := listener.Listen(l.ctx, newNotebook(working, in)); err != nil {
		l.fail(fmt.Errorf("%s: %w", in.name, err))
	}
	l.stop()
	in.close()
}

func (l *listening) fail(err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !errors.Is(err, ship.ErrContested) && !errors.Is(err, context.Canceled) && (l.failure == nil || errors.Is(err, agent.ErrFatal)) {
		l.failure = err
	}
}

func (c *Collection) stopListening() {
	if l := c.listening; l != nil {
		l.stop()
		l.running.Wait()
		c.listening = nil
	}
}
