package processor

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/bus"
	"github.com/weir/weir/internal/infra/crashpoint"
	"github.com/weir/weir/internal/infra/telemetry"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/state/keyed"
)

const (
	// blockSize is how closely the place of a crash is known, in bytes of the source.
	blockSize = 64 << 10
	sameBlock = -1
	// A message holds about twice pieceSize at most, which keeps it well under 1 MB.
	pieceSize = batch.PieceSize
	// pieceOverhead is a guess at the size of an entry's description.
	pieceOverhead = 512
	maxEvents     = 128
	// What a script says, and how many codes it adds, has no bound of its own.
	maxText  = 4 << 10
	maxCodes = 64
)

// attempt is one try at one part.
type attempt struct {
	*worker
	in        *input
	txn       ledger.Txn
	firstLine int64
	ctx       context.Context
	span      telemetry.Span
	// intake is what a flush takes, and effects what there is to commit.
	intake  keyed.Intake
	effects batch.Effects

	// renewing guards the next two, since the source may be read beside the batch's other work.
	renewing sync.Mutex
	renewed  time.Time
	block    int64
	// committing means that the ledger has been asked to commit, whatever it answered.
	committing bool

	// What is staged but not sent yet.
	pieces     []batch.Piece
	pieceBytes int
	// keptAt and trace are those of all the entries in pieces.
	keptAt   time.Time
	trace    string
	entries  int64
	chunks   int
	deferred deferred
	events   []batch.Event
	// warned means that an agent has logged a failure.
	warned bool
}

// begin takes up a new lease.
func (a *attempt) begin(txn ledger.Txn) {
	a.txn = txn
	a.renewed = time.Now()
	a.block = 0
	crashpoint.Reach(crashpoint.Leased)
}

// progress renews the lease. After a crash it also says where the attempt is, each
// time that changes, in case of another.
func (a *attempt) progress(ctx context.Context, block int64) error {
	if ctx.Err() != nil || a.txn.State != ledger.Open {
		return context.Cause(ctx)
	}
	a.renewing.Lock()
	defer a.renewing.Unlock()
	if a.txn.Crashes.Total == 0 || block == sameBlock {
		block = a.block
	}
	if block == a.block && time.Since(a.renewed) < batch.LeaseTime/3 {
		return nil
	}
	a.block, a.renewed = block, time.Now()
	return a.Ledger.Renew(ctx, a.txn.Attempt, block)
}

// sendStaged sends what is staged to the services that keep it.
func (a *attempt) sendStaged(ctx context.Context) error {
	pieces, events := a.pieces, a.events
	a.pieces = nil
	a.pieceBytes = 0
	a.events = nil
	if len(pieces) > 0 {
		if err := a.Bus.ECS.Send(ctx, bus.ECSMessage{Attempt: a.txn.Attempt, Pieces: pieces}); err != nil {
			return err
		}
	}
	for some := range slices.Chunk(events, maxEvents) {
		if err := a.Bus.Events.Send(ctx, bus.EventMessage{Attempt: a.txn.Attempt, Events: some}); err != nil {
			return err
		}
	}
	return nil
}

// Tell stages an event, if the run keeps such.
func (a *attempt) Tell(event batch.Event) {
	a.warned = a.warned || event.Type == batch.TypeFailure
	event.TxnID = a.txn.Attempt.TxnID
	event.Message = clip(event.Message)
	if a.run.Keeps(event) {
		a.events = append(a.events, run.Stamp(&a.run.Run, event))
	}
}

func clip(text string) string {
	if len(text) > maxText {
		return strings.ToValidUTF8(text[:maxText], "") + "…"
	}
	return text
}
