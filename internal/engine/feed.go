package engine

import (
	"errors"
	"fmt"
	"io"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/record/compression"
	"github.com/weir/weir/internal/record/resend"
	"github.com/weir/weir/internal/record/stream"
	"github.com/weir/weir/internal/workflow/plan"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// feed brings a batch's input into the graph.
type feed interface {
	// fill brings in up to limit records, and reports whether there may be more.
	fill(limit int) (more bool, err error)
	// skip passes over the rest of a cancelled batch.
	skip() error
	// resume returns the decoder's state.
	resume() []byte
}

func (p *Pipeline) newFeed() (feed, error) {
	if entries, holdsEntries := p.newEntryFeed(); holdsEntries {
		return entries, nil
	}
	if p.job.Kind == batch.KindFlush || p.job.Collector == batch.Inbox {
		return p.newFlushFeed()
	}
	collector := p.plan.Find(p.job.Collector)
	if collector == nil || !plan.Collects(collector.First) {
		return nil, fmt.Errorf("the workflow no longer has the collector %q", p.job.Collector)
	}
	var feed feed = byteFeed{p.job.Input}
	var copies []*step
	for _, n := range collector.Outputs[agent.Main].To {
		if s := p.steps[n.Index]; is[agent.Decoder](s.value) {
			feed = &recordFeed{step: s, in: p.job.Input, source: p.job.Source.Name, state: p.job.Resume, listener: p.plan.Stamper(collector.Name)}
		} else if p.job.Rerun == nil {
			copies = append(copies, s)
		}
	}
	if records, decodes := feed.(*recordFeed); decodes {
		records.tapped = copies != nil
		records.seen = records.seenUntil()
		if overlap := p.job.Input.History.Overlap; p.job.Input.Offset() < overlap.Until {
			p.ownKeys(overlap.Keys)
		}
		if p.job.Source.Resumable {
			p.job.Input.DoubtEnd()
		}
	}
	listener := p.plan.Stamper(collector.Name)
	p.job.Input.Tap = func(consumed []byte) {
		if listener != nil && copies != nil && !listener.Messages {
			consumed = resend.AppendBare(nil, consumed)
		}
		for _, s := range copies {
			s.inbox().bytes = append(s.inbox().bytes, consumed...)
		}
	}
	if raw, isRaw := feed.(byteFeed); isRaw && listener != nil {
		return rawRequestFeed{raw, p, listener}, nil
	}
	return feed, nil
}

// byteFeed is the feed of a collector whose bytes nobody decodes.
type byteFeed struct{ in *stream.Stream }

func (f byteFeed) fill(int) (bool, error) {
	f.in.Advance(len(f.in.Window()))
	return f.in.Fill() == nil, nil
}

func (f byteFeed) skip() error {
	_ = f.in.Skip() // the stream keeps its error for the caller of Run
	return nil
}

func (byteFeed) resume() []byte { return nil }

// recordFeed reads a stream through a decoder.
type recordFeed struct {
	step   *step
	in     *stream.Stream
	source string
	state  []byte // at the start
	// tapped means that other agents are given the bytes as they are read.
	tapped bool
	// seen is the offset before which records may have been read before.
	seen int64
	// endedInRecord means that a cancelled batch had a last record that only the source's end ended.
	endedInRecord bool
	// listener is set if the bytes are a [plan.Stamper]'s, and requests then holds the records of the block.
	listener *plan.Node
	requests []request

	reader agent.RecordReader
	// lineless means that the format's records have no line numbers.
	lineless bool
	// broken means that the reader cannot find another record.
	broken bool
	// misses counts the latest tries at columns that have given few, and pause the records before the next.
	misses, pause int
}

func (f *recordFeed) resume() []byte {
	if f.reader == nil {
		return f.state
	}
	return f.reader.Resume()
}

func (f *recordFeed) start() {
	f.step.lane.active = f.step
	if f.reader == nil {
		f.reader = f.step.value.(agent.Decoder).Decode(f.in, f.state)
		f.pause = fewestColumnRows // so that a small source is one block, with its header and trailer
	}
}

func (f *recordFeed) fill(limit int) (more bool, err error) {
	if f.reader == nil && f.isSpent() {
		return false, nil
	}
	f.broken = true // until the reader has neither panicked nor given up
	f.start()
	if f.mayReadColumns(limit) {
		limit = f.fillColumns(limit)
	}
	more, start := true, f.in.Offset()
	for ; more && err == nil && limit > 0 && f.in.Offset() < start+blockBytes; limit-- {
		more, err = f.next()
	}
	f.broken = err != nil
	if !f.broken && f.listener != nil {
		err = f.admitRequests()
	}
	return more, err
}

// isSpent reports whether the source has nothing after a cancelled batch, whose end would be refused again.
func (f *recordFeed) isSpent() bool {
	cut := f.in.History.Cut
	return cut != nil && cut.Cancelled && cut.From.Offset < f.in.Offset() && f.in.Exhausted()
}

// next brings in one record, good or bad.
func (f *recordFeed) next() (more bool, err error) {
	if f.in.Offset() < f.seen {
		return f.nextSeen()
	}
	if f.listener != nil {
		return f.nextRequest()
	}
	record, err := f.reader.Read(&f.step.lane.pool)
	if err != nil {
		return f.refuse(err)
	}
	f.noteBody(record.Origin)
	err = f.admit(record)
	return err == nil, err
}

func (f *recordFeed) noteBody(record udr.Origin) {
	f.lineless = record.Line == 0
	if f.in.History.Body == 0 && f.step.pipeline.job.Source.Resumable {
		f.in.History.Body = record.Offset + 1
	}
}

func (f *recordFeed) admit(record *udr.Record) error {
	s := f.step
	s.lane.entered++
	s.counts.In++
	record.Origin.Source = f.source
	if err := record.Compute(); err != nil {
		return s.cancelAt(record.Origin, err)
	}
	record.Seal()
	if s.hasEntry(&record.Origin) { // it can be decoded now, but its replay is to do that
		return nil
	}
	for route := range s.node.Outputs {
		if out := &s.node.Outputs[route]; out.Carries == record.Type() {
			if out.TraceKey != nil {
				record.Origin.TraceKey = traceKeyOf(out.TraceKey, record)
			}
			s.begin(record)
			s.call.rank = s.lane.nextRank()
			s.call.sent = append(s.call.sent, sending{route: agent.Route(route), record: record})
			s.send(true)
			return nil
		}
	}
	return s.blame(fmt.Errorf("no route was declared to carry %s", record.Type()))
}

func (f *recordFeed) refuse(cause error) (more bool, err error) {
	s := f.step
	if bad, isBad := errors.AsType[*agent.BadRecord](cause); isBad {
		s.lane.entered++
		s.counts.In++
		entry := batch.Entry{Kind: batch.RawEntry, Source: f.source, Line: bad.Line, Offset: bad.Offset, Resume: f.reader.Resume()}
		err := s.keepRejected(entry, bad.Code, bad.Message, bad.Bytes)
		if f.in.Err() == nil {
			return true, err
		}
	}
	switch {
	case f.in.Err() != nil:
		cause = f.cannotReadOn()
	case errors.Is(cause, agent.ErrOutage), errors.Is(cause, agent.ErrFatal): // which is no fault of the source
		return false, s.blame(cause)
	case !errors.Is(cause, io.EOF):
	case f.in.Window() == "" || errors.Is(f.in.Fill(), agent.ErrUnfinished):
		return false, nil
	default:
		cause = fmt.Errorf("the decoder stopped at %s, before the end", f.place())
	}
	return false, &Cancellation{Agent: s.node.Name, Reason: cause.Error()}
}

func (f *recordFeed) cannotReadOn() error {
	if f.step.counts.In == 0 {
		return fmt.Errorf("cannot read its first record: %w", f.in.Err())
	}
	return fmt.Errorf("cannot read on after %s: %w", f.place(), f.in.Err())
}

// place says how far the source has been read.
func (f *recordFeed) place() string {
	source := f.step.pipeline.job.Source
	switch {
	case !f.lineless && !compression.HoldsRows(source.Compression):
		return fmt.Sprint("line ", f.in.Line())
	case source.From.Offset > 0:
		return fmt.Sprintf("record %d of this batch", f.step.counts.In)
	}
	return fmt.Sprint("record ", f.step.counts.In)
}

// skip decodes on to the last whole record, since a growing source may end in part of one.
func (f *recordFeed) skip() error {
	p := f.step.pipeline
	for read := 0; !f.broken; read++ {
		if read%blockRecords == 0 {
			if err := p.job.Host.BeginBlock(); err != nil {
				return err
			}
		}
		p.pool.Reset()
		err := p.guard(func() (err error) {
			f.start()
			_, err = f.reader.Read(&p.pool)
			if bad, isBad := errors.AsType[*agent.BadRecord](err); isBad {
				_, err = io.Copy(io.Discard, bad.Bytes)
			}
			return err
		})
		if errors.Is(err, io.EOF) && errors.Is(f.in.Fill(), agent.ErrUnfinished) {
			if !f.in.ConfirmEnd() {
				return nil
			}
			f.endedInRecord, err = f.in.Window() != "", nil
			f.restart()
		}
		f.broken = err != nil
	}
	return byteFeed{f.in}.skip()
}

// codeUncomputable marks a record of a Go type whose setters or getters have failed.
const codeUncomputable = "CANNOT_COMPUTE"

// cancelAt cancels the batch of a record that was decoded, and whose bytes are gone.
func (s *step) cancelAt(origin udr.Origin, cause error) error {
	if origin.Line > 0 {
		return &Cancellation{Agent: s.node.Name, Reason: fmt.Sprintf("line %d: %v", origin.Line, cause), Line: origin.Line}
	}
	return &Cancellation{Agent: s.node.Name, Reason: fmt.Sprintf("byte %d: %v", origin.Offset, cause)}
}
