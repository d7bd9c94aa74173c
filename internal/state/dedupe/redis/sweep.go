package redis

import (
	"context"
	"fmt"
)

// removal is the keys of a dead owner in one place or, if owner is 0, all that is there.
type removal struct {
	place
	owner int64
}

// sweeps returns what the ledger has asked the round to remove.
func (r *round) sweeps() map[removal]bool {
	removals := map[removal]bool{}
	for _, sweep := range r.Sweeps {
		for lane := range lanes {
			removals[removal{place{sweep.Bucket, lane}, sweep.Owner}] = true
		}
	}
	return removals
}

func (s *Store) remove(ctx context.Context, removals map[removal]bool) error {
	pipe := s.client.Pipeline()
	for r := range removals {
		if r.owner == 0 {
			pipe.Unlink(ctx, s.nameOf(r.place))
		} else {
			pipe.ZRemRangeByScore(ctx, s.nameOf(r.place), fmt.Sprint(r.owner*Turns), fmt.Sprint((r.owner+1)*Turns-1))
		}
	}
	return exec(ctx, pipe)
}
