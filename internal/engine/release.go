package engine

import (
	"errors"
	"fmt"
	"io"

	"github.com/cespare/xxhash/v2"
	"github.com/zeebo/xxh3"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/record/codec"
	"github.com/weir/weir/internal/state/keyed"
	"github.com/weir/weir/internal/workflow/plan"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Released is what a [plan.Releaser] has sent along its main route in a flush. It is the source of that batch's corrections.
type Released struct {
	// Chunks holds the records as compressed items, and End is where those end.
	Chunks [][]byte
	End    agent.Position
}

// releaseLog gathers what is [Released].
type releaseLog struct {
	Released
	items, values []byte
	digest        *xxhash.Digest
	// origins counts the records by the fingerprint of each.
	origins map[uint64]uint32
	// sources numbers those that have been named.
	sources map[string]int64
}

// release has the agent route its next record, and reports whether it had one.
func (s *step) release() (released bool, _ error) {
	trickler, trickles := s.value.(plan.Trickler)
	if !trickles {
		return false, nil
	}
	err := s.invoke(func() (err error) {
		released, err = trickler.Release(s)
		return err
	})
	if err != nil || !s.pipeline.digests {
		return released, err
	}
	for _, sent := range s.call.sent {
		if sent.route == agent.Main {
			s.pipeline.released.add(sent.record, s.pipeline.job.Chunks)
		}
	}
	return released, nil
}

func (r *releaseLog) add(record *udr.Record, taken []batch.Chunk) {
	if r.digest == nil {
		r.digest = xxhash.New()
		var records int64
		for _, chunk := range taken {
			records += chunk.Records
		}
		r.origins = make(map[uint64]uint32, records)
		r.sources = map[string]int64{}
		r.items = keyed.Append(r.items, keyed.Item{Kind: keyed.RecordType, Data: codec.Head(record.Type())})
	}
	// A trail tells the records of one origin apart only if they come in a row, so each gets one of its own.
	origin := xxh3.HashStringSeed(record.Origin.Source, uint64(record.Origin.Offset))
	record.Origin.Offset += int64(r.origins[origin])
	r.origins[origin]++
	r.values = codec.AppendValues(r.values[:0], record)
	item := keyed.RecordItem(record.Origin, r.values)
	number, isNamed := r.sources[item.Key]
	if isNamed {
		item.Key = ""
	} else {
		number = int64(len(r.sources))
		r.sources[item.Key] = number
	}
	item.Records = number
	r.items = keyed.Append(r.items, item)
	if len(r.items) >= keyed.ChunkSize {
		r.endChunk()
	}
}

func (r *releaseLog) endChunk() {
	if len(r.items) == 0 {
		return
	}
	_, _ = r.digest.Write(r.items) // it cannot fail
	r.End = agent.Position{Offset: r.End.Offset + int64(len(r.items)), Checksum: r.digest.Sum64()}
	r.Chunks = append(r.Chunks, keyed.Compress(r.items))
	r.items = r.items[:0]
}

// releaseFeed puts what an agent has [Released] on its route again.
type releaseFeed struct {
	byteFeed
	step *step
	// stored is the type that the records had.
	stored *udr.Type
	// sources holds their names. Only the first record of each has its name, and the others its number.
	sources []string
}

func (f *releaseFeed) fill(limit int) (bool, error) {
	for range limit {
		item, err := keyed.Next(f.in)
		switch {
		case errors.Is(err, io.EOF):
			return false, nil
		case err != nil:
		case item.Kind == keyed.RecordType:
			f.stored, err = codec.TypeOf(item.Data)
		default:
			err = f.route(item)
		}
		if err != nil {
			return false, f.step.blame(err)
		}
	}
	return true, nil
}

func (f *releaseFeed) route(item keyed.Item) error {
	s, out := f.step, f.step.node.Outputs[agent.Main]
	if item.Records == int64(len(f.sources)) {
		f.sources = append(f.sources, item.Key)
	}
	item.Key = f.sources[item.Records]
	stored := s.New(f.stored)
	if err := codec.Fill(stored, f.stored, item.Data); err != nil {
		return err
	}
	record, err := codec.Convert(stored, out.Carries)
	if err != nil {
		return fmt.Errorf("the records that it has passed on do not fit its type as it is now, in which a new field must be optional: %w", err)
	}
	record.Origin = item.Origin()
	record.Seal()
	rank := s.lane.nextRank()
	for _, to := range out.To {
		s.lane.put(to.Index, record, rank)
	}
	return nil
}
