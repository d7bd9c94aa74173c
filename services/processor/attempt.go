package processor

import (
	"context"
	"io"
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
	"github.com/weir/weir/internal/state/dedupe"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

const (
	// blockSize is how closely the place of a death is known, in bytes of the source.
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

// attempt is one try at one batch.
type attempt struct {
	*worker
	in        *input
	txn       ledger.Txn
	firstLine int64
	// tables holds the checksums of those that are loaded.
	tables map[string]string

	// renewing guards the next two, since the source may be read beside the batch's other work.
	renewing sync.Mutex
	renewed  time.Time
	block    int64
	// committing means that the ledger has been asked to commit, whatever it answered.
	committing bool

	// What is staged but not sent yet.
	pieces     []batch.Piece
	pieceBytes int
	entries    int64
	chunks     int
	events     []batch.Event
	// warned means that an agent has logged a failure.
	warned bool
}

func (a *attempt) lease(ctx context.Context, txnID int64) error {
	txn, err := a.Ledger.Lease(ctx, txnID, a.Cache.Name)
	if err != nil {
		return err
	}
	a.txn = txn
	a.renewed = time.Now()
	a.block = 0
	crashpoint.Reach(crashpoint.Leased)
	return nil
}

// progress renews the lease. After a death it also says where the attempt is, each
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
	if block == a.block && time.Since(a.renewed) < ledger.LeaseTime/3 {
		return nil
	}
	a.block, a.renewed = block, time.Now()
	return a.Ledger.Renew(ctx, a.txn.Attempt, block)
}

// flush sends what is staged to the services that keep it.
func (a *attempt) flush(ctx context.Context) error {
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

// host is the attempt as the engine sees it.
type host struct {
	*attempt
	ctx context.Context
}

func (h host) BeginBlock() error {
	block := int64(sameBlock)
	if h.txn.Crashes.Total > 0 { // so no other core is reading
		block = h.in.stream.Offset()/blockSize + 1
	}
	if err := h.progress(h.ctx, block); err != nil {
		return err
	}
	crashpoint.Reach(crashpoint.InBlock)
	if len(h.events) >= maxEvents {
		return h.flush(h.ctx)
	}
	return nil
}

func (h host) EndBlocks() error { return h.progress(h.ctx, 0) }

func (h host) ClaimKeys(agent string, window time.Duration, claims []agent.KeyClaim) error {
	set := dedupe.Set{Agent: agent, Window: window, Force: h.txn.Replay != nil && h.txn.Replay.Force}
	err := h.Keys.ClaimKeys(h.ctx, h.txn.Attempt, set, claims)
	if len(claims) > 0 {
		crashpoint.Reach(crashpoint.KeysClaimed)
	}
	return err
}

func (h host) Agree(agent, offer string) (string, error) { return h.run.Agree(h.ctx, agent, offer) }

func (h host) Hold(chunk batch.Chunk, data []byte) (int, error) {
	chunk.ChunkID = batch.ChunkID{Attempt: h.txn.Attempt, Index: h.chunks}
	chunk.Stored = int64(len(data))
	chunk.Time = h.txn.At
	h.chunks++
	return chunk.Index, h.State.StageChunk(h.ctx, chunk, data)
}

func (h host) Kept(agent, key string) ([]byte, error) {
	states, err := h.State.States(h.ctx, h.txn.Scope, agent, []string{key})
	if len(states) == 0 {
		return nil, err
	}
	return states[0].Data, err
}

func (h host) readChunk(part int) ([]byte, error) {
	return h.State.ChunkData(h.ctx, batch.ChunkID{Attempt: h.txn.Attempt, Index: part})
}

func (h host) Keep(entry batch.Entry, content io.Reader) error {
	h.entries++
	return h.keepAs(h.entries, entry, content)
}

func (h host) keepAs(number int64, entry batch.Entry, content io.Reader) error {
	entry.Scope = h.txn.Scope
	entry.Run = h.run.ID
	entry.Time = time.Now().UTC()
	entry.Size = 0
	entry.Trace = telemetry.Parent(h.ctx)
	entry.Errors = slices.Clone(entry.Errors[max(len(entry.Errors)-maxCodes, 0):])
	if h.txn.Replay != nil {
		entry.Tries = h.txn.Replay.Tries
	}
	for i, e := range entry.Errors {
		entry.Errors[i] = udr.ErrorCode{Code: clip(e.Code), Message: clip(e.Message)}
		h.pieceBytes += len(e.Code) + len(e.Message)
	}
	h.pieceBytes += len(entry.Resume)
	for part, last := int64(0), false; !last; part++ {
		data, err := io.ReadAll(io.LimitReader(content, pieceSize))
		if err != nil {
			return err
		}
		entry.Size += int64(len(data))
		piece := batch.Piece{Number: number, Part: part, Data: data}
		last = len(data) < pieceSize
		if last {
			piece.Entry = &entry
		}
		h.pieces = append(h.pieces, piece)
		h.pieceBytes += len(data) + pieceOverhead
		if h.pieceBytes < pieceSize {
			continue
		}
		if err := h.flush(h.ctx); err != nil {
			return err
		}
		if err := h.progress(h.ctx, sameBlock); err != nil {
			return err
		}
	}
	return nil
}
