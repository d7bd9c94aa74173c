package batch

// Kind is what a batch is for. The values are stored.
type Kind string

// The kinds of batch.
const (
	// KindSources takes what a collector has found.
	KindSources Kind = "sources"
	// KindRequests takes what a listener was sent. Its senders wait for the commit.
	KindRequests Kind = "requests"
	// KindReplay takes entries of ECS.
	KindReplay Kind = "replay"
	// KindDeferred takes records that earlier batches have counted in, but could not decide on.
	KindDeferred Kind = "deferred"
	// KindFlush takes the buffered state of one agent: partial aggregates, or the records of a file.
	KindFlush Kind = "flush"
	// KindInbox takes what other workflows have sent.
	KindInbox Kind = "inbox"
	// KindCorrection rates an earlier batch again. The key of its source is that one's TxnID, so
	// the ledger has one correction of a batch at a time.
	KindCorrection Kind = "correction"
)

// Inbox names the log of what other workflows send. No agent can have this name.
const Inbox = "(inbox)"

// The names that people see for the sources of two kinds.
const (
	InboxSource    = "inbox"
	DeferredSource = "deferred"
)

// Collector returns the name under which the sources of a kind are stored and shown, or "" if an agent finds them.
func (k Kind) Collector() string {
	switch k {
	case KindReplay, KindDeferred:
		return "(ecs)"
	case KindFlush, KindInbox:
		return "(closer)"
	case KindCorrection:
		return "(rerate)"
	}
	return ""
}

// IsLeftover reports whether the source is what earlier batches have left.
func (k Kind) IsLeftover() bool {
	return k == KindReplay || k == KindDeferred || k == KindFlush || k == KindInbox
}

// kindOf returns the kind of what was stored in storage version 1.
func kindOf(collector, source string) Kind {
	switch {
	case collector == KindDeferred.Collector() && source == DeferredSource:
		return KindDeferred
	case collector == KindReplay.Collector():
		return KindReplay
	case collector == KindInbox.Collector() && source == InboxSource:
		return KindInbox
	case collector == KindFlush.Collector():
		return KindFlush
	case collector == KindCorrection.Collector():
		return KindCorrection
	}
	return KindSources
}
