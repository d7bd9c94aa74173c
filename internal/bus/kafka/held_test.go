//go:build cluster

package kafka

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/bus"
	"github.com/weir/weir/internal/bus/bustest"
	"github.com/weir/weir/pkg/agent"
)

func TestARefusedMessageHoldsBackOnlyItsBatchUntilItIsTaken(t *testing.T) {
	for name, restarts := range map[string]bool{"by the same service": false, "by the next service": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := open(t, plainOptions(t))
			refused, other := agent.Attempt{TxnID: 2}, agent.Attempt{TxnID: 4} // on one partition
			must(t, c.Bus().ECS.Send(t.Context(), bus.ECSMessage{Attempt: refused, Pieces: []batch.Piece{{Number: 1}}}))
			must(t, c.Bus().ECS.Send(t.Context(), bus.ECSMessage{Attempt: refused, Final: new(bus.Finalisation)}))
			must(t, c.Bus().ECS.Send(t.Context(), bus.ECSMessage{Attempt: other}))

			var fixed atomic.Bool
			taken := make(chan bus.ECSMessage, 10)
			serve := func(ctx context.Context) {
				c.Bus().ECS.Receive(ctx, func(_ context.Context, message bus.ECSMessage) error {
					if len(message.Pieces) > 0 && !fixed.Load() {
						return errors.New("index row size exceeds maximum")
					}
					taken <- message
					return nil
				})
			}
			first, stop := context.WithCancel(t.Context())
			defer stop()
			stopped := make(chan bool, 1)
			bustest.Listen(t, func(context.Context) {
				serve(first)
				stopped <- true
			})

			if got := bustest.Next(t, taken); got.Attempt != other {
				t.Fatalf("got %+v", got)
			}
			alert := bustest.Next(t, bustest.Inbox(t, c.Bus().Events)).Events[0]
			if !strings.Contains(alert.Message, "batch 2 is not published") || !strings.Contains(alert.Message, "exceeds maximum") {
				t.Errorf("the alert is %+v", alert)
			}
			if restarts {
				stop()
				bustest.Next(t, stopped)
				bustest.Listen(t, serve)
			}
			fixed.Store(true)
			if got := bustest.Next(t, taken); len(got.Pieces) != 1 {
				t.Fatalf("in place of the refused message came %+v", got)
			}
			if got := bustest.Next(t, taken); got.Final == nil {
				t.Errorf("in place of its finalisation came %+v", got)
			}
		})
	}
}

func TestARefusedEventOfNoBatchHoldsBackNoOther(t *testing.T) {
	c := open(t, plainOptions(t))
	for _, id := range []string{"refused", "other"} {
		must(t, c.Bus().Events.Send(t.Context(), bus.EventMessage{Events: []batch.Event{{ID: id}}}))
	}
	taken := make(chan batch.Event, 10)
	bustest.Listen(t, func(ctx context.Context) {
		c.Bus().Events.Receive(ctx, func(_ context.Context, message bus.EventMessage) error {
			if message.Events[0].ID == "refused" {
				return errors.New("no")
			}
			taken <- message.Events[0]
			return nil
		})
	})
	if got := bustest.Next(t, taken); got.ID != "other" {
		t.Errorf("got %+v", got)
	}
	if got := bustest.Next(t, taken); got.Level != batch.Error || !strings.Contains(got.Message, "events/0@0 is held back") {
		t.Errorf("the alert is %+v", got)
	}
}
