package engine

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/batch/replay"
	"github.com/weir/weir/internal/batch/trail"
	"github.com/weir/weir/internal/record/stream"
	"github.com/weir/weir/internal/state/keyed"
	"github.com/weir/weir/internal/workflow/plan"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// codeCannotReplay marks an entry that the workflow, as it is now, cannot take back.
const codeCannotReplay = "CANNOT_REPLAY"

// entryFeed brings each ECS entry back to the agent that set it aside.
type entryFeed struct {
	*Pipeline
	// read consumes an entry, but for the content that it returns.
	read func(*stream.Stream) (batch.Entry, io.Reader, error)
}

// newEntryFeed reports whether the input holds entries: those of ECS, or deferred records.
func (p *Pipeline) newEntryFeed() (entryFeed, bool) {
	if keyed.IsDeferredLog(p.job.Collector) {
		return entryFeed{p, keyed.NextDeferred}, true
	}
	return entryFeed{p, new(replay.Reader).Next}, p.job.Collector == ""
}

func (entryFeed) resume() []byte { return nil }

func (f entryFeed) fill(limit int) (bool, error) {
	if f.shares == nil && f.job.Rerun == nil {
		f.shares = shares{}
	}
	for end := f.job.Input.Offset() + blockBytes; limit > 0 && f.job.Input.Offset() < end; limit-- {
		if more, err := f.next(f.enterShare); !more {
			return false, err
		}
	}
	return true, nil
}

func (f entryFeed) skip() error {
	for {
		if more, err := f.next(func(batch.Entry, io.Reader) error { return nil }); !more {
			return err
		}
	}
}

// next hands one entry to take, and leaves the input just after it.
func (f entryFeed) next(take func(batch.Entry, io.Reader) error) (more bool, err error) {
	entry, content, err := f.read(f.job.Input)
	if errors.Is(err, io.EOF) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	if f.job.Kind == batch.KindDeferred {
		f.resumed++
	}
	err = f.guard(func() error { return take(entry, content) })
	_, unread := io.Copy(io.Discard, content)
	err = errors.Join(err, unread)
	return err == nil, err
}

// enterShare counts what an entry brings in for its source.
func (f entryFeed) enterShare(entry batch.Entry, content io.Reader) error {
	if f.shares == nil {
		return f.enter(entry, content)
	}
	if n := f.plan.Find(entry.Agent); n != nil {
		f.steps[n.Index].countFor(entry.Source)
	}
	share, before := f.shares.of(entry.Source), f.entered
	err := f.enter(entry, content)
	share.In += f.entered - before
	if f.job.Kind == batch.KindDeferred {
		share.Resumed++
	} else {
		share.Replayed++
	}
	return err
}

func (f entryFeed) enter(entry batch.Entry, content io.Reader) error {
	n := f.plan.Find(entry.Agent)
	if n != nil && is[agent.Decoder](n.First) && (mayBeDelivered(entry) || entry.Kind == batch.DeferredEntry) {
		f.active = f.steps[n.Index]
		return f.active.enterDoubtful(entry, content)
	}
	if n == nil || (entry.Kind == batch.RawEntry) != is[agent.Decoder](n.First) || n.Input == nil {
		return fmt.Errorf("%s:%d must go back to the agent %q, which the workflow no longer has", entry.Source, entry.Line, entry.Agent)
	}
	if f.job.Rerun != nil && n.Side == plan.PastBoundary {
		return nil
	}
	s := f.steps[n.Index]
	f.active = s
	if entry.Kind == batch.RawEntry {
		return s.decodeAgain(entry, content)
	}
	stored, err := readWhole(content, entry.Size)
	if err != nil {
		return err
	}
	if f.job.Kind == batch.KindDeferred {
		s.countResumed()
	} else {
		f.entered++
	}
	if MayBeSent(entry) && !f.job.Force && !f.job.Received && !s.wasLetThrough(entry) {
		s.counts.In++
		cause := entry.Cause()
		entry.Errors = entry.Errors[:len(entry.Errors)-1]
		return s.keepRejected(entry, batch.CodeMaybeSent, cause.Message, bytes.NewReader(stored))
	}
	return s.takeBack(entry, stored)
}

// readWhole reads content whose size is 0 if it is not known.
func readWhole(content io.Reader, size int64) ([]byte, error) {
	if size <= 0 || size > batch.PieceSize {
		return io.ReadAll(content)
	}
	data := make([]byte, size)
	if _, err := io.ReadFull(content, data); errors.Is(err, io.EOF) {
		return nil, io.ErrUnexpectedEOF
	} else if err != nil {
		return nil, err
	}
	return data, nil
}

// countResumed comes before the record is consumed, which counts it as in.
func (s *step) countResumed() { s.counts.In, s.counts.Resumed = s.counts.In-1, s.counts.Resumed+1 }

// takeBack gives the agent a record that was stored, or rejects one that no longer fits.
func (s *step) takeBack(entry batch.Entry, stored []byte) error {
	record, err := s.restore(stored)
	if err != nil {
		s.counts.In++
		entry.Kind = batch.RecordEntry
		return s.keepRejected(entry, codeCannotReplay, err.Error(), bytes.NewReader(stored))
	}
	record.Origin = entry.Origin()
	s.markResent(entry, record)
	s.markCorrection(stored, record)
	record.Seal()
	s.lane.put(s.node.Index, record, s.lane.nextRank())
	return nil
}

func (s *step) restore(stored []byte) (*udr.Record, error) {
	if s.node.Input.Kind() != udr.KindRecord {
		return nil, errors.New("the agent no longer takes records")
	}
	return s.pipeline.records.DecodeAs(stored, s.node.Input)
}

// decodeAgain reads the bytes of one record that could not be decoded.
func (s *step) decodeAgain(entry batch.Entry, content io.Reader) error {
	feed := &recordFeed{step: s, in: stream.At(content, entry.Offset, entry.Line), source: entry.Source, state: entry.Resume}
	feed.listener = s.pipeline.plan.Stamper(entry.Source)
	before := s.counts.In
	for more := true; more; {
		var err error
		if more, err = feed.fill(blockRecords); err != nil {
			return err
		}
	}
	if s.counts.In == before { // under the present settings it is a title or a header
		s.lane.entered++
		s.counts.In++
		s.counts.Filtered++
	}
	return nil
}

// keepRejected sends to ECS what the agent could not be given as a record.
func (s *step) keepRejected(entry batch.Entry, code, message string, content io.Reader) error {
	origin := entry.Origin()
	if s.hasEntry(&origin) || s.hasLaterEntry(&origin) {
		_, err := io.Copy(io.Discard, content)
		return err
	}
	s.counts.Errors++
	s.noteDecision(trail.Rejected, &origin, 0, "")
	s.remark(entry.Offset, agent.Rejected, code, message)
	entry.Agent = s.node.Name
	entry.Errors = append(entry.Errors, udr.ErrorCode{Code: code, Message: message})
	return s.keepStreamed(entry, content)
}
