package processor

import (
	"context"
	"io"
	"slices"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/crashpoint"
	"github.com/weir/weir/internal/infra/telemetry"
	"github.com/weir/weir/internal/state/dedupe"
	"github.com/weir/weir/internal/state/keyed"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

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
		return h.sendStaged(h.ctx)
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

func (h host) StageChunk(chunk batch.Chunk, data []byte) (int, error) {
	chunk.ChunkID = batch.ChunkID{Attempt: h.txn.Attempt, Index: h.chunks}
	chunk.Stored = int64(len(data))
	chunk.Time = h.txn.At
	h.chunks++
	return chunk.Index, h.Service.State.StageChunk(h.ctx, chunk, data)
}

func (h host) State(log, key string) (agent.State, error) {
	return keyed.StateOf(h.ctx, h.Service.State, h.txn.Scope, log, key)
}

func (h host) readChunk(index int) ([]byte, error) {
	return h.Service.State.ChunkData(h.ctx, batch.ChunkID{Attempt: h.txn.Attempt, Index: index})
}

func (h host) Keep(entry batch.Entry, content io.Reader) error {
	if entry.Kind == batch.DeferredEntry {
		return h.deferRecord(entry, content)
	}
	h.entries++
	return h.keepAs(h.entries, entry, content)
}

func (h host) keepAs(number int64, entry batch.Entry, content io.Reader) error {
	entry.Scope = h.txn.Scope
	entry.Run = h.run.ID
	if len(h.pieces) == 0 { // the store keeps entries together only if they have the same
		h.keptAt = time.Now().UTC()
		h.trace = telemetry.Parent(h.ctx)
	}
	entry.Time = h.keptAt
	entry.Size = 0
	entry.Trace = h.trace
	entry.Errors = slices.Clone(entry.Errors[max(len(entry.Errors)-maxCodes, 0):])
	entry.Tries = h.tries()
	for i, e := range entry.Errors {
		entry.Errors[i] = udr.ErrorCode{Code: clip(e.Code), Message: clip(e.Message)}
		h.pieceBytes += len(e.Code) + len(e.Message)
	}
	h.pieceBytes += len(entry.Resume)
	for part, last := int64(0), false; !last; part++ {
		data, err := readPiece(content)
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
		if h.pieceBytes < h.messageSize() {
			continue
		}
		if err := h.sendStaged(h.ctx); err != nil {
			return err
		}
		if err := h.progress(h.ctx, sameBlock); err != nil {
			return err
		}
	}
	return nil
}

// readPiece takes no more memory than it needs, if the content knows its length.
func readPiece(content io.Reader) ([]byte, error) {
	sized, knows := content.(interface{ Len() int })
	if !knows {
		return io.ReadAll(io.LimitReader(content, pieceSize))
	}
	data := make([]byte, min(sized.Len(), pieceSize))
	_, err := io.ReadFull(content, data)
	return data, err
}

// messageSize is larger on one machine, whose bus has no limit, since the store syncs each message.
func (a *attempt) messageSize() int {
	if a.Distributed {
		return pieceSize
	}
	return 4 * pieceSize
}

// tries returns how often the part's records have been replayed.
func (a *attempt) tries() int {
	switch {
	case a.txn.Replay != nil:
		return a.txn.Replay.Tries
	case len(a.intake.Chunks) > 0:
		return a.intake.Chunks[0].Tries
	}
	return 0
}
