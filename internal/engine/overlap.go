package engine

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/batch/trail"
	"github.com/weir/weir/internal/record/codec"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// codePart marks a record that may be only the start of one that has been delivered.
const codePart = "PART_OF_RECORD"

// maxBadBytes is the most of a bad record that is read to find its end.
const maxBadBytes = 2 << 20

// seenUntil returns the offset before which records may have been read before.
func (f *recordFeed) seenUntil() int64 {
	if history := &f.in.History; history.Overlap.Delivered {
		return max(history.Overlap.Until, history.Repeated)
	}
	return f.in.History.Repeated
}

// nextSeen is next for a record that may have been read before.
func (f *recordFeed) nextSeen() (more bool, _ error) {
	history := f.in.History
	var added []byte
	if history.Overlap.Delivered {
		defer f.tapFrom(history.Overlap.Until, &added)()
	}
	record, err := f.reader.Read(&f.step.lane.pool)
	bad, isBad := errors.AsType[*agent.BadRecord](err)
	if err != nil && !isBad {
		return f.refuse(err)
	}
	origin := udr.Origin{Source: f.source}
	if isBad {
		start, _ := io.ReadAll(io.LimitReader(bad.Bytes, maxBadBytes)) // the stream keeps its error
		bad.Bytes = io.MultiReader(bytes.NewReader(start), bad.Bytes)
		origin.Line, origin.Offset = bad.Line, bad.Offset
	} else {
		origin.Line, origin.Offset = record.Origin.Line, record.Origin.Offset
		f.noteBody(origin)
	}
	f.in.Flush()
	wasDelivered := history.Overlap.Delivered && origin.Offset < history.Overlap.Until
	// The start of a first record may be that of many others too, or a shorter record.
	mayDiffer := f.in.InTail() && history.Body == 0 && f.step.counts.In == 0
	switch {
	case wasDelivered && strings.Trim(string(added), "\r\n") == "": // it was whole after all
	case f.in.Offset() <= history.Repeated && !mayDiffer:
		f.countRepeat(record)
	case wasDelivered:
		return true, f.rejectCut(origin, record, bad)
	case isBad:
		return f.refuse(err)
	case f.in.Offset() <= history.Repeated:
		record.Origin = origin
		return true, f.rejectDoubtful(record, codePart, "a file that has been collected starts with these bytes, so this may be a part of its first record")
	default:
		return true, f.admit(record)
	}
	if isBad {
		_, _ = io.Copy(io.Discard, bad.Bytes) // the stream keeps its error
	}
	return true, nil
}

// tapFrom gathers the bytes that are consumed from an offset on, until stop is called.
func (f *recordFeed) tapFrom(offset int64, gathered *[]byte) (stop func()) {
	f.in.Flush()
	tap, skip := f.in.Tap, offset-f.in.Offset()
	f.in.Tap = func(consumed []byte) {
		if tap != nil {
			tap(consumed)
		}
		*gathered = append(*gathered, consumed[min(max(skip, 0), int64(len(consumed))):]...)
		skip -= int64(len(consumed))
	}
	return func() { f.in.Tap = tap }
}

// countRepeat counts a record as a duplicate at the decoder. It is nil if it could not be decoded.
func (f *recordFeed) countRepeat(record *udr.Record) {
	s := f.step
	s.lane.entered++
	s.counts.In++
	s.counts.Duplicates++
	if record == nil {
		return
	}
	record.Origin.Source = f.source
	for _, out := range s.node.Outputs {
		if out.Carries == record.Type() && out.TraceKey != nil {
			record.Origin.TraceKey = traceKeyOf(out.TraceKey, record)
		}
	}
	s.noteEnd(trail.Duplicate, s.node.Name, record, "")
}

// rejectCut sends a record to ECS, of which a part has been delivered. One of record and bad is nil.
func (f *recordFeed) rejectCut(origin udr.Origin, record *udr.Record, bad *agent.BadRecord) error {
	s, overlap := f.step, f.in.History.Overlap
	s.lane.entered++
	s.counts.In++
	entry := batch.Entry{Kind: batch.RecordEntry, Source: origin.Source, Line: origin.Line, Offset: origin.Offset, Keys: overlap.Keys}
	message := fmt.Sprintf("the source once ended after %d bytes of this record, and that part was delivered, unless weir trace shows it as a duplicate; "+
		"either correct it in billing and discard this, or take it out there and replay this with --force", overlap.Until-origin.Offset)
	if bad != nil {
		entry.Kind, entry.Resume = batch.RawEntry, f.reader.Resume()
		return s.keepRejected(entry, batch.CodeCut, message, bad.Bytes)
	}
	return s.keepRejected(entry, batch.CodeCut, message, bytes.NewReader(codec.Append(nil, record)))
}

// ownKeys keeps a whole record from being taken for the duplicate of its own part.
func (p *Pipeline) ownKeys(keys []string) {
	if len(keys) > 0 {
		p.job.Host = &keyOwner{p.job.Host, slices.Clone(keys)}
	}
}

// keyOwner is a host to which each of some stored keys is new once more.
type keyOwner struct {
	Host
	keys []string
}

func (o *keyOwner) ClaimKeys(name string, window time.Duration, claims []agent.KeyClaim) error {
	err := o.Host.ClaimKeys(name, window, claims)
	for i := 0; i < len(claims) && len(o.keys) > 0; i++ {
		if claims[i].Verdict != agent.KeySeen {
			continue
		}
		if own := slices.Index(o.keys, keyName(name, claims[i])); own >= 0 {
			claims[i].Verdict = agent.KeyNew
			o.keys = slices.Delete(o.keys, own, own+1)
		}
	}
	return err
}

func keyName(agent string, claim agent.KeyClaim) string {
	return fmt.Sprintf("%s/%x", agent, claim.Key)
}
