// Package memory is the bus of one process. It holds nothing: a sender waits until a
// receiver has dealt with its message, so no crash can lose one that was sent.
package memory

import (
	"context"
	"sync"

	"github.com/weir/weir/internal/bus"
)

// New returns a bus with no receivers yet.
func New() bus.Bus {
	return bus.Bus{
		Batches: shipments{make(topic[bus.Shipment]), new(sync.Map)},
		ECS:     make(topic[bus.ECSMessage]),
		Events:  make(topic[bus.EventMessage]),
	}
}

// topic passes a receiver's handler to the sender, who runs it. The work thus stays on
// the sender's goroutine, under the sender's context.
type topic[M any] chan func(context.Context, M) error

func (t topic[M]) Send(ctx context.Context, message M) error {
	select {
	case handle := <-t:
		return handle(ctx, message)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (t topic[M]) Receive(ctx context.Context, handle func(context.Context, M) error) {
	var lent sync.WaitGroup
	defer lent.Wait()
	once := func(ctx context.Context, message M) error {
		defer lent.Done()
		return handle(ctx, message)
	}
	for {
		lent.Add(1)
		select {
		case t <- once:
		case <-ctx.Done():
			lent.Done()
			return
		}
	}
}

type shipments struct {
	topic[bus.Shipment]
	byHost *sync.Map
}

func (s shipments) For(host string) bus.Shipments {
	own, _ := s.byHost.LoadOrStore(host, make(topic[bus.Shipment]))
	return shipments{own.(topic[bus.Shipment]), s.byHost}
}

func (s shipments) Receive(ctx context.Context, to bus.Processor) { s.topic.Receive(ctx, to.Process) }
