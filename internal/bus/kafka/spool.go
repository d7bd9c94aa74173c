package kafka

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"math"
	"os"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/klauspost/compress/s2"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/bus"
	"github.com/weir/weir/internal/bus/envelope"
	"github.com/weir/weir/internal/infra/retry"
)

// spoolLife is how long a shipment may pause before it is given up.
const spoolLife = 6 * batch.LeaseTime

// spools holds the shipments that are arriving.
type spools struct {
	dir string
	to  bus.Processor

	mu   sync.Mutex
	open map[string]*spool // by the ID of the shipment
}

// spool is one shipment's chunks, in a file that has no name and so ends with the process.
type spool struct {
	file   *os.File
	chunks int
	digest *xxhash.Digest
	// spoilt means that the rest of the shipment is of no use.
	spoilt bool

	expected, touched time.Time
}

// take removes a spool from the others while its partition works on it. A shipment
// whose start went elsewhere is expected too, so that its collector sees it come to nothing.
func (s *spools) take(ctx context.Context, txnID int64, id string) *spool {
	s.mu.Lock()
	taken := s.open[id]
	delete(s.open, id)
	s.mu.Unlock()
	if taken == nil {
		taken = &spool{digest: xxhash.New()}
	}
	taken.touched = time.Now()
	if time.Since(taken.expected) > batch.LeaseTime/3 {
		taken.expected = time.Now()
		if !s.to.Expect(ctx, txnID) {
			taken.spoil()
		}
	}
	return taken
}

func (s *spools) add(ctx context.Context, chunk *envelope.Chunk) {
	taken := s.take(ctx, chunk.TxnID, chunk.Shipment)
	switch {
	case taken.spoilt, chunk.Number < taken.chunks: // or it came twice
	case chunk.Number > taken.chunks:
		taken.spoil()
	default:
		if err := taken.write(s.dir, chunk.Data); err != nil {
			slog.WarnContext(ctx, "a shipment cannot be spooled", "txn", chunk.TxnID, "error", err)
			taken.spoil()
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open[chunk.Shipment] = taken
}

func (s *spool) write(dir string, data []byte) (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp(dir, "weir-spool-"); err != nil {
			return err
		}
		err = os.Remove(s.file.Name())
	}
	s.chunks++
	_, failure := io.MultiWriter(s.digest, s.file).Write(data)
	return errors.Join(err, failure)
}

func (s *spool) spoil() {
	s.spoilt = true
	if s.file != nil {
		_ = s.file.Close() // nothing in it is wanted
	}
}

// complete returns the shipment that a manifest ends, if all of it is here.
func (s *spools) complete(ctx context.Context, manifest *envelope.Manifest) (_ bus.Shipment, free func(), whole bool) {
	shipment := manifest.Shipment
	if manifest.ID == "" {
		return shipment, func() {}, true
	}
	taken := s.take(ctx, manifest.TxnID, manifest.ID)
	if taken.spoilt || taken.chunks != manifest.Chunks || taken.digest.Sum64() != manifest.Checksum {
		taken.spoil()
		return shipment, nil, false
	}
	shipment.Open = func(context.Context) (io.ReadCloser, error) {
		return io.NopCloser(s2.NewReader(io.NewSectionReader(taken.file, 0, math.MaxInt64), s2.ReaderMaxBlockSize(64<<10))), nil
	}
	if taken.file == nil {
		shipment.Open = func(context.Context) (io.ReadCloser, error) { return io.NopCloser(io.MultiReader()), nil }
	}
	return shipment, taken.spoil, true
}

// expire gives up the shipments that have paused for too long and, when ctx ends, all.
func (s *spools) expire(ctx context.Context) {
	for ending := false; !ending; {
		ending = retry.Sleep(ctx, batch.LeaseTime) != nil
		s.mu.Lock()
		for id, idle := range s.open {
			if ending || time.Since(idle.touched) > spoolLife {
				idle.spoil()
				delete(s.open, id)
			}
		}
		s.mu.Unlock()
	}
}
