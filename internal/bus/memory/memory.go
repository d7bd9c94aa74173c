// Package memory is the bus of one process. It holds nothing: a sender waits until a
// receiver has dealt with its message, so no crash can lose one that was sent.
package memory

import (
	"context"

	"github.com/weir/weir/internal/bus"
)

// New returns a bus with no receivers yet.
func New() bus.Bus {
	return bus.Bus{
		Batches: make(topic[bus.Shipment]),
		ECS:     make(topic[bus.ECSMessage]),
		Events:  make(topic[bus.EventMessage]),
	}
}

// topic passes a receiver's handler to the sender, who runs it and passes it back.
// The work thus stays on the sender's goroutine, under the sender's context.
type topic[M any] chan *receiver[M]

type receiver[M any] struct {
	handle func(context.Context, M) error
	free   chan struct{}
}

func (t topic[M]) Send(ctx context.Context, message M) error {
	select {
	case r := <-t:
		defer func() { r.free <- struct{}{} }()
		return r.handle(ctx, message)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (t topic[M]) Receive(ctx context.Context, handle func(context.Context, M) error) {
	r := &receiver[M]{handle, make(chan struct{}, 1)}
	for {
		select {
		case t <- r:
			<-r.free
		case <-ctx.Done():
			return
		}
	}
}
