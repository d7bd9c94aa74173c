package sqlite

import (
	"context"
	"math"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/state/dedupe"
	"github.com/weir/weir/pkg/agent"
)

const (
	keySize = 16
	// noTime stands for the time of a record that has none.
	noTime = math.MinInt64
)

// owner numbers the pack that holds a key. A key whose owner is not open has committed.
type owner uint32

const nobody owner = 0

type keySetName struct {
	scope batch.Scope
	agent string
}

// keySet is all the keys of one agent, committed and claimed. Each is in the index or in recent.
type keySet struct {
	keySetName
	indexPath string
	index     keyIndex
	recent    keyTable
	stored    map[packID]owner
	open      map[owner]*lease
	last      owner
	// horizon is the newest record time among the keys that were purged.
	horizon int64
}

func (s *keySet) close() error {
	s.recent.free()
	return s.index.close()
}

func (s *keySet) newOwner() owner {
	s.last++
	return s.last
}

// ownerOf has no answer where the index is not sound.
func (s *keySet) ownerOf(key *[keySize]byte) (_ owner, sound bool) {
	if o := s.recent.ownerOf(key); o != nobody || s.index.live == nil {
		return o, true
	}
	return s.index.ownerOf(key)
}

func (s *keySet) touch(claims []agent.KeyClaim) {
	for i := range claims {
		s.recent.touch(&claims[i].Key)
	}
	for i := 0; s.index.live != nil && i < len(claims); i++ {
		s.index.touch(&claims[i].Key)
	}
}

func (s *keySet) remove(p *pack) {
	if s.index.isLive(p.owner) {
		s.index.live[p.owner] = false
		return
	}
	for key := range p.all() {
		if s.recent.ownerOf(key) == p.owner { // a pack that could not be read has added none
			s.recent.remove(key)
		}
	}
}

// ClaimKeys implements [ledger.Ledger].
func (l *Ledger) ClaimKeys(ctx context.Context, attempt agent.Attempt, set dedupe.Set, claims []agent.KeyClaim) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	h, err := l.holdingOf(ctx, attempt, set)
	if err != nil {
		return err
	}
	now := l.now().Unix()
	h.set.touch(claims)
	for i := range claims {
		claim := &claims[i]
		other, sound := h.set.ownerOf(&claim.Key)
		if !sound {
			if err := l.replaceIndex(ctx, h.set, set.Window); err != nil {
				return err
			}
			other = h.set.recent.ownerOf(&claim.Key)
		}
		if other != nobody {
			claim.Verdict = l.contest(h, other)
			if claim.Verdict != agent.KeyNew {
				continue
			}
		}
		seconds := int64(noTime)
		if !claim.Time.IsZero() {
			seconds = claim.Time.Unix()
		}
		if seconds != noTime && seconds <= h.set.horizon && !set.Force {
			claim.Verdict = agent.KeyTooOld
			continue
		}
		claim.Verdict = agent.KeyNew
		h.add(&claim.Key, seconds, now)
	}
	l.stageFull(ctx, h)
	return nil
}

// contest returns the verdict on a key that other added first.
func (l *Ledger) contest(h *holding, other owner) agent.Verdict {
	rival, isOpen := h.set.open[other]
	switch {
	case !isOpen || rival == h.lease:
		return agent.KeySeen
	case l.vacate(rival.attempt.TxnID):
		return agent.KeyNew
	}
	return agent.KeyBusy
}

func (l *Ledger) holdingOf(ctx context.Context, attempt agent.Attempt, set dedupe.Set) (*holding, error) {
	held, err := l.find(attempt)
	if err != nil {
		return nil, err
	}
	if h := held.holdings[set.Agent]; h != nil {
		return h, nil
	}
	name := keySetName{held.scope, set.Agent}
	keys := l.keySets[name]
	if keys == nil {
		if keys, err = l.loadKeySet(ctx, name, set.Window); err != nil {
			return nil, err
		}
		l.keySets[name] = keys
	}
	h := &holding{set: keys, lease: held, window: set.Window, filling: map[int64]*pack{}}
	held.holdings[set.Agent] = h
	return h, nil
}
