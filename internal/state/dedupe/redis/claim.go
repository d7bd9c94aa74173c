package redis

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/internal/state/dedupe"
	"github.com/weir/weir/pkg/agent"
)

const secondsPerDay = 24 * 60 * 60

// key is all the claims of one call on one fingerprint.
type key struct {
	name  string
	slice int32
	lane  int
	// time is the newest of its claims.
	time int64

	// bucket is where it was looked for last, and score what it has there, or 0.
	bucket, score int64
	// won means that this call has written it.
	won bool
	// decided means that verdict is that of its next claim.
	decided bool
	verdict agent.Verdict
}

func (k *key) place() place { return place{k.bucket, k.lane} }

func (k *key) owner() int64 { return k.score / Turns }

func (k *key) decide(verdict agent.Verdict) {
	k.decided = true
	k.verdict = verdict
}

func timeOf(claim *agent.KeyClaim) int64 {
	if claim.Time.IsZero() {
		return NoTime
	}
	return claim.Time.Unix()
}

func isTooOld(time, horizon int64) bool { return time != NoTime && time <= horizon }

// ClaimKeys implements [dedupe.Store]. It takes one round, unless dead owners are in the way.
func (s *Store) ClaimKeys(ctx context.Context, attempt agent.Attempt, set dedupe.Set, claims []agent.KeyClaim) error {
	keyOf, pending := keysOf(claims)
	for {
		r := round{Store: s, attempt: attempt, set: set, keys: pending}
		err := r.play(ctx)
		if errors.Is(err, batch.ErrFenced) {
			return err
		}
		if err != nil {
			return fmt.Errorf("claim the keys of %s: %w", set.Agent, err)
		}
		pending = slices.DeleteFunc(pending, func(k *key) bool { return k.decided })
		if len(pending) == 0 {
			return giveVerdicts(claims, keyOf, r.horizon())
		}
	}
}

// keysOf returns the key of each claim, and each key once.
func keysOf(claims []agent.KeyClaim) (keyOf, distinct []*key) {
	packed := make([]byte, 0, len(claims)*keySize)
	for i := range claims {
		packed = append(packed, claims[i].Key[:]...)
	}
	names := string(packed)
	room := make([]key, len(claims))
	byName := make(map[string]*key, len(claims))
	keyOf = make([]*key, len(claims))
	distinct = make([]*key, 0, len(claims))
	for i := range claims {
		name := names[i*keySize:][:keySize]
		k := byName[name]
		if k == nil {
			k = &room[i]
			*k = key{name: name, slice: claims[i].Slice, lane: laneOf(name), time: NoTime}
			byName[name] = k
			distinct = append(distinct, k)
		}
		k.time = max(k.time, timeOf(&claims[i]))
		keyOf[i] = k
	}
	return keyOf, distinct
}

const keySize = len(agent.KeyClaim{}.Key)

// giveVerdicts gives a key that has been won to the first of its claims that is not too old.
func giveVerdicts(claims []agent.KeyClaim, keyOf []*key, horizon int64) error {
	for i, k := range keyOf {
		switch {
		case k.won && isTooOld(k.time, horizon):
			// It cannot be given back, so the attempt must not commit.
			return retry.Transient(errors.New("keys as old as those of the batch were purged while it claimed them"))
		case k.verdict != agent.KeyNew:
			claims[i].Verdict = k.verdict
		case isTooOld(timeOf(&claims[i]), horizon):
			claims[i].Verdict = agent.KeyTooOld
		default:
			claims[i].Verdict = agent.KeyNew
			k.verdict = agent.KeySeen
		}
	}
	return nil
}
