// Package bustest is the conformance suite that every bus passes.
package bustest

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/bus"
	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/pkg/agent"
)

// hangTimeout only ends a test that would otherwise hang.
const hangTimeout = 2 * time.Minute

// Run runs the suite. open makes a bus that has carried nothing.
func Run(t *testing.T, open func(*testing.T) bus.Bus) {
	for name, test := range map[string]func(*testing.T, bus.Bus){
		"the messages of a batch arrive whole and in order": testOrder,
		"a message whose handler fails is not lost":         testFailure,
		"a shipment arrives whole, whatever its size":       testShipments,
		"a shipment for a host reaches only that host":      testHosts,
		"shipments are processed concurrently":              testConcurrency,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, open(t))
		})
	}
}

// Listen runs receive until the test ends.
func Listen(t *testing.T, receive func(context.Context)) {
	var receiving sync.WaitGroup
	receiving.Go(func() { receive(t.Context()) })
	t.Cleanup(receiving.Wait)
}

// Inbox returns what arrives on a topic until the test ends.
func Inbox[M any](t *testing.T, topic bus.Topic[M]) <-chan M {
	arrived := make(chan M, 1000)
	Listen(t, func(ctx context.Context) {
		topic.Receive(ctx, func(_ context.Context, message M) error { arrived <- message; return nil })
	})
	return arrived
}

// Next returns the next thing that arrives.
func Next[T any](t *testing.T, arrived <-chan T) (thing T) {
	t.Helper()
	select {
	case thing = <-arrived:
	case <-time.After(hangTimeout):
		t.Fatal("nothing has arrived")
	}
	return thing
}

// Processor takes every shipment.
type Processor func(context.Context, bus.Shipment) error

// Expect implements [bus.Processor].
func (Processor) Expect(context.Context, int64) bool { return true }

// Process implements [bus.Processor].
func (p Processor) Process(ctx context.Context, s bus.Shipment) error { return p(ctx, s) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func testOrder(t *testing.T, b bus.Bus) {
	arrived := Inbox(t, b.ECS)
	sent, got := map[int64][]bus.ECSMessage{}, map[int64][]bus.ECSMessage{}
	for i := range int64(30) {
		message := bus.ECSMessage{
			Attempt: agent.Attempt{TxnID: 100_000_000_000_000 + i%3, Number: 2},
			Pieces:  []batch.Piece{{Number: i, Data: []byte{0, 0xff}, Entry: &batch.Entry{Source: "é.csv"}}},
		}
		sent[message.TxnID] = append(sent[message.TxnID], message)
		must(t, b.ECS.Send(t.Context(), message))
	}
	for seen := 0; seen < 30; {
		message := Next(t, arrived)
		if !slices.ContainsFunc(got[message.TxnID], func(m bus.ECSMessage) bool { return reflect.DeepEqual(m, message) }) {
			got[message.TxnID] = append(got[message.TxnID], message)
			seen = seen + 1
		}
	}
	if !reflect.DeepEqual(got, sent) {
		t.Errorf("got %v, want %v", got, sent)
	}
}

func testFailure(t *testing.T, b bus.Bus) {
	var tries atomic.Int32
	handled := make(chan string, 10)
	Listen(t, func(ctx context.Context) {
		b.Events.Receive(ctx, func(_ context.Context, message bus.EventMessage) error {
			if tries.Add(1) < 3 {
				return errors.New("the store is away")
			}
			handled <- message.Events[0].ID
			return nil
		})
	})
	for failed := 0; b.Events.Send(t.Context(), bus.EventMessage{Events: []batch.Event{{ID: "kept"}}}) != nil; failed++ {
		if failed == 2 {
			t.Fatal("Send fails more often than the handler")
		}
	}
	if id := Next(t, handled); id != "kept" {
		t.Errorf("got %s", id)
	}
}

// ShipmentOf returns a shipment of content.
func ShipmentOf(txnID int64, content []byte) bus.Shipment {
	return bus.Shipment{
		TxnID: txnID, Run: 3, Source: agent.Source{Key: "k", Name: "calls.csv", Size: int64(len(content))},
		Open: func(context.Context) (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil },
	}
}

// Arrival is a shipment with its bytes, which are nil if it had no Open.
type Arrival struct {
	bus.Shipment
	Content []byte
}

// Dock returns the shipments that arrive until the test ends. It reads each twice.
func Dock(t *testing.T, shipments bus.Shipments) <-chan Arrival {
	arrived := make(chan Arrival, 100)
	Listen(t, func(ctx context.Context) {
		shipments.Receive(ctx, Processor(func(ctx context.Context, s bus.Shipment) error {
			var content []byte
			for reads := 0; reads < 2 && s.Open != nil; reads++ {
				source, err := s.Open(ctx)
				if err == nil {
					content, err = io.ReadAll(source)
				}
				if err != nil || source.Close() != nil {
					t.Errorf("cannot read batch %d: %v", s.TxnID, err)
				}
			}
			s.Open = nil
			arrived <- Arrival{s, content}
			return nil
		}))
	})
	return arrived
}

func testShipments(t *testing.T, b bus.Bus) {
	arrived, noise := Dock(t, b.Batches), make([]byte, 5<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise) // never fails
	for i, content := range [][]byte{noise, {}, []byte("one line\n"), nil} {
		shipment := ShipmentOf(int64(i+1), content)
		if content == nil {
			shipment = bus.Shipment{TxnID: 9, Run: 3, Lost: 2}
		}
		must(t, b.Batches.Send(t.Context(), shipment))
		shipment.Open = nil
		if got := Next(t, arrived); !reflect.DeepEqual(got, Arrival{shipment, content}) {
			t.Errorf("got %+v with %d bytes, want %+v with %d", got.Shipment, len(got.Content), shipment, len(content))
		}
	}
}

func testConcurrency(t *testing.T, b bus.Bus) {
	began := make(chan int64, 10)
	Listen(t, func(ctx context.Context) {
		b.Batches.Receive(ctx, Processor(func(ctx context.Context, s bus.Shipment) error {
			began <- s.TxnID
			<-ctx.Done()
			return nil
		}))
	})
	for _, txnID := range []int64{120, 240} { // which few counts of partitions would part
		Listen(t, func(ctx context.Context) { _ = b.Batches.Send(ctx, ShipmentOf(txnID, []byte("x"))) })
	}
	if sum := Next(t, began) + Next(t, began); sum != 360 {
		t.Errorf("the TxnIDs add up to %d", sum)
	}
}

func testHosts(t *testing.T, b bus.Bus) {
	anyone := Dock(t, b.Batches)
	pinned := Dock(t, b.Batches.For("host-1"))
	must(t, retry.Do(t.Context(), func() error { return b.Batches.For("host-1").Send(t.Context(), ShipmentOf(1, nil)) }, func(error) {}))
	must(t, b.Batches.Send(t.Context(), ShipmentOf(2, nil)))
	if first, second := Next(t, pinned).TxnID, Next(t, anyone).TxnID; first != 1 || second != 2 {
		t.Errorf("the host got %d, and the others %d", first, second)
	}
}
