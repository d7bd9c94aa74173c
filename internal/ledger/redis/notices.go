package redis

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/ledger"
)

// WatchTxn implements [ledger.Notifier].
func (l *Ledger) WatchTxn(txnID int64) ledger.Watch { return l.watch(fmt.Sprint("txn ", txnID)) }

// WatchQueue implements [ledger.Notifier].
func (l *Ledger) WatchQueue(scope batch.Scope) ledger.Watch { return l.watch("queue " + string(scope)) }

// notices hands what the script publishes to the watches of this process.
type notices struct {
	// live means that the server has granted the subscription, which the client renews after each break.
	live atomic.Bool

	mu sync.Mutex
	// subscription is nil until the first watch, since most services have none.
	subscription *redis.PubSub
	watches      map[string]map[*watch]bool // by subject
}

type watch struct {
	notices *notices
	subject string
	changed chan struct{}
}

func (l *Ledger) watch(subject string) *watch {
	n := &l.notices
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.subscription == nil {
		n.subscription = l.client.Subscribe(context.Background())
		n.watches = map[string]map[*watch]bool{}
		go n.listen(l.options.Prefix + "changes")
	}
	if n.watches[subject] == nil {
		n.watches[subject] = map[*watch]bool{}
	}
	w := &watch{n, subject, make(chan struct{}, 1)}
	n.watches[subject][w] = true
	return w
}

// listen returns when the subscription is closed.
func (n *notices) listen(channel string) {
	_ = n.subscription.Subscribe(context.Background(), channel) // the client tries again by itself
	for received := range n.subscription.ChannelWithSubscriptions() {
		if message, isMessage := received.(*redis.Message); isMessage {
			n.wake(message.Payload)
		} else {
			n.live.Store(true)
			n.wakeAll() // they may have missed a notice
		}
	}
}

func (n *notices) wake(subject string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for w := range n.watches[subject] {
		w.wake()
	}
}

func (n *notices) wakeAll() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, watches := range n.watches {
		for w := range watches {
			w.wake()
		}
	}
}

func (n *notices) close() {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.subscription != nil {
		_ = n.subscription.Close() // nothing is lost with it
	}
}

func (w *watch) wake() {
	select {
	case w.changed <- struct{}{}:
	default:
	}
}

func (w *watch) Changed() <-chan struct{} { return w.changed }

func (w *watch) IsLive() bool { return w.notices.live.Load() }

func (w *watch) Close() {
	n := w.notices
	n.mu.Lock()
	defer n.mu.Unlock()
	delete(n.watches[w.subject], w)
	if len(n.watches[w.subject]) == 0 {
		delete(n.watches, w.subject)
	}
}
