package sqlite

import (
	"context"
	"errors"
	"log/slog"
	"math"

	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/sqldb"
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
	scope ledger.Scope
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

func (s *keySet) ownerOf(key *[keySize]byte) owner {
	if o := s.recent.ownerOf(key); o != nobody || s.index.live == nil {
		return o
	}
	return s.index.ownerOf(key)
}

func (s *keySet) touch(claims []agent.KeyClaim) {
	for i := range claims {
		s.recent.touch(&claims[i].Key)
	}
	for i := 0; s.index.live != nil && i < len(claims); i++ {
		s.index.table.touch(&claims[i].Key)
	}
}

func (s *keySet) remove(p *pack) {
	if s.index.holds(p.owner) {
		s.index.live[p.owner] = false
		return
	}
	for key := range p.all() {
		s.recent.remove(key)
	}
}

// ClaimKeys implements [ledger.Ledger].
func (l *Ledger) ClaimKeys(ctx context.Context, attempt agent.Attempt, set ledger.KeySet, claims []agent.KeyClaim) error {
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
		if other := h.set.ownerOf(&claim.Key); other != nobody {
			if claim.Verdict = l.contest(h, other); claim.Verdict != agent.KeyNew {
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

func (l *Ledger) holdingOf(ctx context.Context, attempt agent.Attempt, set ledger.KeySet) (*holding, error) {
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
		if keys, err = l.loadKeySet(ctx, name); err != nil {
			return nil, err
		}
		l.keySets[name] = keys
	}
	h := &holding{set: keys, lease: held, window: set.Window, filling: map[int64]*pack{}}
	held.holdings[set.Agent] = h
	return h, nil
}

// loadKeySet reads only the packs that the set's index lacks.
func (l *Ledger) loadKeySet(ctx context.Context, name keySetName) (*keySet, error) {
	r := l.db.Read(ctx)
	set := &keySet{keySetName: name, stored: map[packID]owner{}, open: map[owner]*lease{}}
	_, err := r.Get([]any{&set.horizon}, `SELECT coalesce((SELECT horizon FROM agents WHERE scope = ? AND agent = ?), ?)`,
		name.scope, name.agent, int64(noTime))
	if err != nil {
		return nil, err
	}
	ids, err := sqldb.Collect(sqldb.Select(r, (*packID).columns,
		`SELECT `+packIDColumns+` FROM key_packs WHERE scope = ? AND agent = ? AND NOT staged`, name.scope, name.agent))
	if err != nil {
		return nil, err
	}
	if set.indexPath, err = l.indexPath(r, name); err != nil {
		return nil, err
	}
	indexed, err := set.index.open(set.indexPath)
	if err != nil {
		slog.WarnContext(ctx, "an index of duplicate keys is of no use, so all are read from the ledger", "error", err)
	}
	set.last = owner(len(indexed))
	for _, id := range ids {
		if o := indexed[id]; o != nobody {
			set.stored[id], set.index.live[o] = o, true
		} else if err := set.load(r, id); err != nil {
			return nil, errors.Join(err, set.close())
		}
	}
	return set, nil
}

func (s *keySet) load(r sqldb.Reader, id packID) error {
	p := pack{owner: s.newOwner()}
	if _, err := r.Get([]any{&p.keys}, `SELECT keys FROM key_packs WHERE id = ?`, id.Row); err != nil {
		return err
	}
	for key := range p.all() {
		s.recent.add(key, p.owner)
	}
	s.stored[id] = p.owner
	return nil
}
