package agent

import (
	"context"
	"iter"
	"time"

	"github.com/weir/weir/pkg/udr"
)

// Sender is a forwarder of records that stages nothing itself: weir keeps the records
// with the commit, and hands them over afterwards.
type Sender interface {
	// Send delivers the records of a batch that has committed. After a crash or an error
	// it is called again, perhaps on two machines at once. A sender is exactly-once if it
	// records the TxnID and its time in the receiver's own transaction, and refuses them again.
	Send(ctx context.Context, out Outbox) (Delivery, error)
}

// Rememberer is a [Sender] whose receiver keeps the TxnID of each batch with its records, and so
// shows when it has lost some.
type Rememberer interface {
	// LastKept returns the highest TxnID, up to a given one, that the receiver has, or 0.
	LastKept(ctx context.Context, upTo int64) (int64, error)
}

// Outbox is the records of one batch for one [Sender].
type Outbox interface {
	TxnID() int64
	// Committed tells the batch from one that has its TxnID in a copy of the ledger.
	Committed() time.Time
	// Queue says how the batch stands among the workflow's others, which are sent in any order.
	Queue() (Queue, error)
	// Messages yields the same each time.
	Messages() iter.Seq2[Message, error]
	// Refuse sends the message of that number to ECS, unless the sending fails.
	Refuse(number int64, reason string)
	// Join returns the transaction that the batch's senders share under a name, and has
	// the first of them begin it. It is committed once all have sent, or else rolled back.
	// Until then it may use their outboxes.
	Join(name string, begin func() (Transaction, error)) (Transaction, error)
}

// Queue is a batch's place among those that are under way.
type Queue struct {
	// Claimed is when the batch began.
	Claimed time.Time
	// Oldest is the lowest TxnID that may still be sent, which may be the batch's own.
	Oldest int64
}

// Message is a record on its way out.
type Message struct {
	// Number counts the outbox's messages from 0.
	Number int64
	// ID stays the same if the record is sent again, also from ECS.
	ID     string
	Record *udr.Record
}

// Transaction is work in a receiver that takes effect as a whole.
type Transaction interface {
	Commit() error
	Rollback() error
}
