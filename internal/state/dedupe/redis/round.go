package redis

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/internal/state/dedupe"
	"github.com/weir/weir/pkg/agent"
)

// round is one try at some keys, between two steps of the ledger.
type round struct {
	*Store
	Round
	attempt agent.Attempt
	set     dedupe.Set
	keys    []*key
}

// play decides all keys but those that a dead owner had, or that were removed while it looked.
func (r *round) play(ctx context.Context) (err error) {
	r.Round, err = r.ledger.BeginRound(ctx, r.attempt, r.set, spansOf(r.keys))
	if err != nil || len(r.keys) == 0 {
		return err
	}
	if err := r.remove(ctx, r.sweeps()); err != nil {
		return err
	}
	if err := r.searchMigrated(ctx); err != nil {
		return err
	}
	if err := r.contend(ctx); err != nil {
		return err
	}
	ruling, err := r.ledger.EndRound(ctx, r.attempt, r.set, r.outcome())
	if err != nil {
		return err
	}
	dead := r.apply(ruling)
	return r.remove(ctx, dead)
}

func (r *round) horizon() int64 {
	if r.set.Force {
		return NoTime
	}
	return r.Horizon
}

func spansOf(keys []*key) []Span {
	spans := []Span{}
	indexOf := map[Span]int{}
	for _, k := range keys {
		span := Span{Slice: k.slice, Day: k.time / secondsPerDay, Newest: NoTime}
		i, known := indexOf[span]
		if !known {
			i = len(spans)
			indexOf[span] = i
			spans = append(spans, span)
		}
		spans[i].Newest = max(spans[i].Newest, k.time)
	}
	return spans
}

// searchMigrated sets the scores of the keys that were stored before there were slices, and clears the others.
func (r *round) searchMigrated(ctx context.Context) error {
	for _, k := range r.keys {
		k.bucket = r.Migrated
		k.score = 0
	}
	if r.Migrated == 0 {
		return nil
	}
	return r.readScores(ctx, r.keys)
}

// ownScore returns the score under which the round writes a key.
func (r *round) ownScore(k *key) int64 {
	var day int64
	if k.time > r.Now {
		day = k.time / secondsPerDay
	}
	return r.Owners[day]*Turns + r.Turn
}

// offer is the keys that one command writes, unless they are there.
type offer struct {
	place
	score int64
}

// contend writes the keys that are neither migrated nor too old, and sets the score that each has then.
func (r *round) contend(ctx context.Context) error {
	offers := map[offer][]*key{}
	var tooOld []*key
	for _, k := range r.keys {
		r.Stamp.Lanes |= 1 << k.lane
		if k.score != 0 {
			continue
		}
		k.bucket = r.Buckets[k.slice]
		if isTooOld(k.time, r.horizon()) {
			tooOld = append(tooOld, k)
			continue
		}
		o := offer{k.place(), r.ownScore(k)}
		offers[o] = append(offers[o], k)
	}
	added, err := r.write(ctx, offers)
	if err != nil {
		return err
	}
	lost, err := r.findLosers(ctx, offers, added)
	if err != nil {
		return err
	}
	return r.readScores(ctx, append(lost, tooOld...))
}

// sentOnce keeps the client from sending a write again after a broken connection. The first copy could
// still arrive after the round, and take a key that the round has left to a rival who has died since.
// So the attempt fails, and whatever it writes late has a dead owner.
type sentOnce struct{ *redis.IntCmd }

func (sentOnce) NoRetry() bool { return true }

// write returns how many keys each offer has added.
func (r *round) write(ctx context.Context, offers map[offer][]*key) (map[offer]*redis.IntCmd, error) {
	pipe := r.client.Pipeline()
	added := make(map[offer]*redis.IntCmd, len(offers))
	for o, keys := range offers {
		var score any = strconv.FormatInt(o.score, 10)
		args := make([]any, 0, 3+2*len(keys))
		args = append(args, "zadd", r.nameOf(o.place), "nx")
		for _, k := range keys {
			args = append(args, score, &k.name)
		}
		added[o] = redis.NewIntCmd(ctx, args...)
		_ = pipe.Process(ctx, sentOnce{added[o]}) // it is only queued
	}
	return added, r.writeStamped(ctx, pipe, &r.Stamp)
}

// findLosers sets the scores of the keys that it knows to have been added, and returns the others.
// To list an offer's own keys costs the server far less than to look each up.
func (r *round) findLosers(ctx context.Context, offers map[offer][]*key, added map[offer]*redis.IntCmd) (lost []*key, _ error) {
	pipe := r.client.Pipeline()
	winners := map[offer]*redis.StringSliceCmd{}
	for o, keys := range offers {
		switch int(added[o].Val()) {
		case 0:
			lost = append(lost, keys...)
		case len(keys):
			for _, k := range keys {
				k.score = o.score
			}
		default:
			score := strconv.FormatInt(o.score, 10)
			winners[o] = pipe.ZRangeByScore(ctx, r.nameOf(o.place), &redis.ZRangeBy{Min: score, Max: score})
		}
	}
	if err := exec(ctx, pipe); err != nil {
		return nil, err
	}
	for o, listed := range winners {
		for _, k := range offers[o] {
			// Members of one score are listed in order.
			if _, won := slices.BinarySearch(listed.Val(), k.name); won {
				k.score = o.score
			} else {
				lost = append(lost, k)
			}
		}
	}
	return lost, nil
}

// readScores looks keys up in their buckets.
func (s *Store) readScores(ctx context.Context, keys []*key) error {
	byPlace := map[place][]*key{}
	for _, k := range keys {
		byPlace[k.place()] = append(byPlace[k.place()], k)
	}
	pipe := s.client.Pipeline()
	scores := make(map[place]*redis.FloatSliceCmd, len(byPlace))
	for p, some := range byPlace {
		names := make([]string, len(some))
		for i, k := range some {
			names[i] = k.name
		}
		scores[p] = pipe.ZMScore(ctx, s.nameOf(p), names...)
	}
	if err := exec(ctx, pipe); err != nil {
		return err
	}
	for p, some := range byPlace {
		for i, score := range scores[p].Val() {
			some[i].score = int64(score)
		}
	}
	return nil
}

// outcome decides the keys that have no rival, and lists the rivals of the others.
func (r *round) outcome() Outcome {
	o := Outcome{Stamp: r.Stamp, Newest: map[int64]int64{}, Rivals: map[int64]bool{}, Swept: slices.Collect(maps.Keys(r.Sweeps))}
	for _, k := range r.keys {
		switch {
		case k.score == r.ownScore(k):
			k.won = true
			k.decide(agent.KeyNew)
			if newest, known := o.Newest[k.owner()]; !known || k.time > newest {
				o.Newest[k.owner()] = k.time
			}
		case k.score != 0:
			o.Rivals[k.owner()] = true
		case isTooOld(k.time, r.horizon()):
			k.decide(agent.KeyTooOld)
		}
	}
	return o
}

// apply decides the keys of live rivals, and returns where dead ones are in the way.
func (r *round) apply(ruling Ruling) map[removal]bool {
	r.Horizon = ruling.Horizon
	dead := map[removal]bool{}
	for _, k := range r.keys {
		if k.decided || k.score == 0 {
			continue
		}
		if verdict := ruling.Verdicts[k.owner()]; verdict != agent.KeyNew {
			k.decide(verdict)
		} else {
			dead[removal{k.place(), k.owner()}] = true
		}
	}
	return dead
}
