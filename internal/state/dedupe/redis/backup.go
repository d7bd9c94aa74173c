package redis

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/redis/go-redis/v9"
)

const pageSize = 4096

// Entry is a key as it is stored.
type Entry struct {
	Bucket, Score int64
	Key           string
}

// Backup writes all keys, in a form that any kind of server can be given. No service may be working.
func (s *Store) Backup(ctx context.Context, to io.Writer) error {
	if err := s.Check(ctx); err != nil {
		return err
	}
	buckets, err := s.ledger.Buckets(ctx)
	if err != nil {
		return err
	}
	encoder := gob.NewEncoder(to)
	for _, bucket := range buckets {
		for lane := range lanes {
			if err := s.backUpPlace(ctx, place{bucket, lane}, encoder); err != nil {
				return err
			}
		}
	}
	return s.Check(ctx)
}

func (s *Store) backUpPlace(ctx context.Context, p place, to *gob.Encoder) error {
	for cursor := uint64(0); ; {
		flat, next, err := s.client.ZScan(ctx, s.nameOf(p), cursor, "", pageSize).Result()
		if err != nil {
			return explain(err)
		}
		page := make([]Entry, 0, len(flat)/2)
		for pair := range slices.Chunk(flat, 2) {
			score, err := strconv.ParseFloat(pair[1], 64)
			if err != nil {
				return fmt.Errorf("read a key's score: %w", err)
			}
			page = append(page, Entry{p.bucket, int64(score), pair[0]})
		}
		if err := to.Encode(page); err != nil || next == 0 {
			return err
		}
		cursor = next
	}
}

// Restore fills an empty key store with what Backup wrote. The ledger must have been restored
// from the same backup, and refuses the key store until it is whole.
func (s *Store) Restore(ctx context.Context, from io.Reader) error {
	for decoder := gob.NewDecoder(from); ; {
		var page []Entry
		err := decoder.Decode(&page)
		if errors.Is(err, io.EOF) {
			return s.AcceptLoss(ctx)
		}
		if err != nil {
			return fmt.Errorf("read the keys of the backup: %w", err)
		}
		pipe := s.client.Pipeline()
		s.add(ctx, pipe, page)
		if err := exec(ctx, pipe); err != nil {
			return err
		}
	}
}

// add queues the writes of some entries, and returns their lanes.
func (s *Store) add(ctx context.Context, pipe redis.Pipeliner, entries []Entry) (used Lanes) {
	members := map[place][]redis.Z{}
	for _, e := range entries {
		p := place{e.Bucket, laneOf(e.Key)}
		members[p] = append(members[p], redis.Z{Score: float64(e.Score), Member: e.Key})
		used |= 1 << p.lane
	}
	for p, some := range members {
		pipe.ZAddNX(ctx, s.nameOf(p), some...)
	}
	return used
}

// Empty removes all that the key store has for its ledger.
func (s *Store) Empty(ctx context.Context) error {
	// The stamps go first, so that what an interruption leaves is refused.
	pipe := s.client.Pipeline()
	for lane := range lanes {
		pipe.Unlink(ctx, s.stampsOf(lane))
	}
	if err := exec(ctx, pipe); err != nil {
		return err
	}
	masters, err := s.mastersOf(ctx, allLanes)
	if err != nil {
		return err
	}
	for master := range masters {
		names := master.Scan(ctx, 0, s.stem+"*", pageSize).Iterator()
		for name := range names.Vals(ctx) {
			if err := s.client.Unlink(ctx, name).Err(); err != nil {
				return explain(err)
			}
		}
		if err := names.Err(); err != nil {
			return explain(err)
		}
	}
	return nil
}

// Import stores keys that the ledger has kept itself. Once it returns, the ledger may forget them.
func (s *Store) Import(ctx context.Context, entries []Entry) error {
	if err := s.checkServers(ctx); err != nil {
		return err
	}
	stamp, err := s.ledger.NewStamp(ctx)
	if err != nil {
		return err
	}
	pipe := s.client.Pipeline()
	stamp.Lanes = s.add(ctx, pipe, entries)
	if err := s.writeStamped(ctx, pipe, &stamp); err != nil {
		return err
	}
	return s.ledger.RecordStamp(ctx, stamp)
}
