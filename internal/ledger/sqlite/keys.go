package sqlite

import (
	"context"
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

// owner says who added a key to a set. A key whose owner is not open has committed.
type owner uint32

const (
	nobody owner = iota
	// earlier owns the keys that were there when the ledger was opened.
	earlier
)

type keySetName struct {
	scope ledger.Scope
	agent string
}

// keySet is all the keys of one agent, committed and claimed.
type keySet struct {
	keySetName
	owners keyTable
	open   map[owner]*lease
	// horizon is the newest record time among the keys that were purged.
	horizon int64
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
	for i := range claims {
		h.set.owners.touch(&claims[i].Key)
	}
	for i := range claims {
		claim := &claims[i]
		if other := h.set.owners.ownerOf(&claim.Key); other != nobody {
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
	return nil
}

// contest returns the verdict on a key that other added first.
func (l *Ledger) contest(h *holding, other owner) agent.Verdict {
	rival, isOpen := h.set.open[other]
	switch {
	case !isOpen || other == h.owner:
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
		if keys, err = loadKeySet(l.db.Read(ctx), name); err != nil {
			return nil, err
		}
		l.keySets[name] = keys
	}
	l.holdings++
	h := &holding{set: keys, owner: earlier + l.holdings, window: set.Window, filling: map[int64]*pack{}}
	keys.open[h.owner], held.holdings[set.Agent] = held, h
	return h, nil
}

func loadKeySet(r sqldb.Reader, name keySetName) (*keySet, error) {
	set := &keySet{keySetName: name, open: map[owner]*lease{}}
	_, err := r.Get([]any{&set.horizon}, `SELECT coalesce((SELECT horizon FROM agents WHERE scope = ? AND agent = ?), ?)`,
		name.scope, name.agent, int64(noTime))
	if err != nil {
		return nil, err
	}
	for p, err := range sqldb.Select(r, (*pack).columns,
		`SELECT newest, keys FROM key_packs WHERE scope = ? AND agent = ?`, name.scope, name.agent) {
		if err != nil {
			return nil, err
		}
		for key := range p.all() {
			set.owners.add(key, earlier)
		}
	}
	return set, nil
}
