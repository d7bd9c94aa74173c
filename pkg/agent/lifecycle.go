package agent

import (
	"iter"

	"github.com/weir/weir/pkg/udr"
)

// Configurer is the first phase after construction. The rest follow for each batch:
//
//	PrePrepare    all agents, before any Prepare
//	Prepare       upstream first
//	the role's method, for each record
//	Finish        upstream first; or Cancelled, if the batch was cancelled
//	Stage         forwarders, unless the batch failed or was cancelled
//	Cleanup       all agents, whatever happened
//	PostCleanup   all agents, after every Cleanup
//
// The commit comes after all of these, and [Forwarder.Publish] after the commit. In a
// realtime workflow, PrePrepare comes only before a value's first batch, and PostCleanup
// when the run ends. A value that is an [io.Closer] is closed then, in any workflow.
//
// An agent with no Configure passes its input type on along [Main].
type Configurer interface {
	// Configure checks the settings and declares the outputs. It may be called
	// many times. To report several mistakes, join them with [errors.Join], and
	// declare the outputs all the same, so that later agents are checked too.
	Configure(Config) error
}

// PrePreparer opens what several agents share.
type PrePreparer interface {
	PrePrepare(Batch) error
}

// Preparer starts a batch. It is skipped once an agent has failed.
type Preparer interface {
	Prepare(Batch) error
}

// Consumer is given one record at a time.
type Consumer interface {
	// Consume decides what becomes of r. The first record that it routes, or its
	// first Write, stands for r; further records count as created; and if it does
	// nothing, r counts as filtered.
	//
	// r is sealed, and its memory is used again after the call: Clone it to keep it.
	Consume(b Batch, r *udr.Record) error
}

// BlockPreviewer is a [Consumer] that sees each block of records before it
// consumes them, in the same order, so that it can consult state once for all.
type BlockPreviewer interface {
	PreviewBlock(b Batch, block []*udr.Record) error
}

// ByteConsumer is given raw bytes.
type ByteConsumer interface {
	// ConsumeBytes takes the next bytes of the route, which are valid during the
	// call. They encode the given number of records: none, if they come straight
	// from a collector.
	ConsumeBytes(b Batch, data []byte, records int) error
}

// General is an agent that pulls its input.
type General interface {
	// Execute runs once for a batch, and must read input to its end. The body of
	// a loop over input follows the rules of [Consumer.Consume].
	Execute(b Batch, input iter.Seq[*udr.Record]) error
}

// Finisher is told when its input has ended. It may still route and write.
type Finisher interface {
	Finish(Batch) error
}

// CancelWatcher is told that the batch is cancelled. Nothing that it routes is kept. It
// may have consumed records that come after the cause, and not the same number each time.
type CancelWatcher interface {
	Cancelled(b Batch, reason string)
}

// Cleaner frees what a batch needed.
type Cleaner interface {
	// Cleanup is called at least once for each batch, even without Prepare, and
	// must be idempotent.
	Cleanup() error
}

// PostCleaner ends what several agents share.
type PostCleaner interface {
	// PostCleanup commits or rolls back what PrePrepare opened. It must make
	// nothing visible, since the batch has not committed yet.
	PostCleanup(success bool) error
}
