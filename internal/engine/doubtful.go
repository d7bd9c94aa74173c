package engine

import (
	"bytes"
	"fmt"
	"io"
	"slices"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/record/codec"
	"github.com/weir/weir/internal/workflow/plan"
	"github.com/weir/weir/pkg/udr"
)

// mayBeDelivered reports whether the record of an entry may have been delivered, in part or whole.
func mayBeDelivered(entry batch.Entry) bool {
	return slices.Contains([]string{batch.CodeCut, codePart, codeNoIdentity, codeKeyReused, codeNotReleased}, entry.Cause().Code)
}

// entryOf counts a record in at the decoder, and returns it as it is to be held.
func (f *recordFeed) entryOf(record *udr.Record, kind batch.EntryKind) (batch.Entry, *bytes.Reader) {
	s, origin := f.step, record.Origin
	s.lane.entered++
	s.counts.In++
	entry := batch.Entry{Kind: kind, Agent: s.node.Name, Source: f.source, Line: origin.Line, Offset: origin.Offset}
	return entry, bytes.NewReader(codec.Append(nil, record))
}

func (f *recordFeed) rejectDoubtful(record *udr.Record, code, cause string) error {
	entry, content := f.entryOf(record, batch.RecordEntry)
	return f.step.keepRejected(entry, code, cause+"; replay it with --force if it is not", content)
}

// enterDoubtful takes back what was held at a decoder for no fault of its bytes. What is doubtful needs force.
func (s *step) enterDoubtful(entry batch.Entry, content io.Reader) error {
	p := s.pipeline
	if mayBeDelivered(entry) && !p.job.Force && !s.wasLetThrough(entry) {
		s.lane.entered++
		s.counts.In++
		cause := entry.Cause()
		entry.Errors = entry.Errors[:len(entry.Errors)-1]
		return s.keepRejected(entry, cause.Code, cause.Message, content)
	}
	if mayBeDelivered(entry) {
		p.ownKeys(entry.Keys)
	}
	if entry.Kind == batch.RawEntry {
		return s.decodeAgain(entry, content)
	}
	record, err := s.restoreDecoded(entry, content)
	switch {
	case err != nil:
		return err
	case entry.Kind == batch.DeferredEntry:
		return s.resumeRequest(entry, record)
	}
	return (&recordFeed{step: s, source: entry.Source}).admit(record)
}

// wasLetThrough reports whether a replay that is being run again took the entry.
func (s *step) wasLetThrough(entry batch.Entry) bool {
	return s.pipeline.job.Rerun != nil && !s.hasEntry(new(entry.Origin()))
}

// restoreDecoded returns a stored record as the decoder would make it now.
func (s *step) restoreDecoded(entry batch.Entry, content io.Reader) (*udr.Record, error) {
	stored, err := io.ReadAll(content)
	if err != nil {
		return nil, err
	}
	record, err := s.pipeline.records.Decode(stored)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(s.node.Outputs, func(out plan.Output) bool {
		return out.Carries != nil && out.Carries.String() == record.Type().String()
	})
	if record, err = codec.Convert(record, s.node.Outputs[max(i, 0)].Carries); err != nil {
		return nil, fmt.Errorf("%s:%d no longer fits what %s decodes: %w", entry.Source, entry.Line, s.node.Name, err)
	}
	record.Origin = entry.Origin()
	return record, nil
}
