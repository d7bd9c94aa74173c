package sqlite

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/sqldb"
	"github.com/weir/weir/internal/state/dedupe"
	"github.com/weir/weir/pkg/agent"
)

// Claims is the keys of one attempt.
type Claims struct {
	keys  *Keys
	scope batch.Scope
	// expire ends the attempt if its lease has run out, and reports whether it has ended.
	expire func() bool

	mu       sync.Mutex
	ended    bool
	holdings map[string]*holding // by agent
}

// Begin returns the claims of a new attempt. expire is called with no lock held, when another wants its keys.
func (k *Keys) Begin(scope batch.Scope, expire func() (ended bool)) *Claims {
	return &Claims{keys: k, scope: scope, expire: expire, holdings: map[string]*holding{}}
}

// Claim sets each claim's verdict, or returns [batch.ErrFenced].
func (c *Claims) Claim(ctx context.Context, set dedupe.Set, claims []agent.KeyClaim) error {
	h, err := c.holdingOf(ctx, set)
	if err != nil {
		return err
	}
	var live []*Claims
	for len(claims) > 0 {
		judged, rival, err := c.keys.judge(ctx, h, set.Force, claims, live)
		if err != nil {
			return err
		}
		claims = claims[judged:]
		if rival != nil && !rival.expire() {
			live = append(live, rival)
		}
	}
	if h.hasDue.Swap(false) {
		h.stage()
	}
	return nil
}

func (c *Claims) holdingOf(ctx context.Context, set dedupe.Set) (*holding, error) {
	keys, err := c.keys.loadedSet(ctx, keySetName{c.scope, set.Agent}, set.Window)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ended {
		return nil, batch.ErrFenced
	}
	if c.holdings[set.Agent] == nil {
		c.holdings[set.Agent] = &holding{set: keys, claims: c, window: set.Window, filling: map[int64]*pack{}, file: packFile{stem: keys.fileStem}}
	}
	return c.holdings[set.Agent], nil
}

// judge sets verdicts up to the first key of an open attempt that is not known to be live, and returns that rival.
// It also stops where it has had to replace an index.
func (k *Keys) judge(ctx context.Context, h *holding, force bool, claims []agent.KeyClaim, live []*Claims) (judged int, rival *Claims, _ error) {
	set := h.set
	set.mu.Lock()
	defer set.mu.Unlock()
	if h.ended || set.closed {
		return 0, nil, batch.ErrFenced
	}
	now := k.now().Unix()
	defer set.spillSoon()
	set.recent.reserve(len(claims))
	for i, hashed := range set.touch(claims) {
		claim := &claims[i]
		at := set.recent.seek(hashed, &claim.Key)
		other := set.recent.slots[at].owner
		if other == nobody {
			isOld, damaged, err := set.findOld(hashed, &claim.Key)
			switch {
			case err != nil:
				return i, nil, k.replaceIndex(ctx, set, damaged, err, h.window)
			case isOld:
				claim.Verdict = agent.KeySeen
			default:
				claim.Verdict = h.take(claim, at, force, now)
			}
			continue
		}
		switch rival := set.open[other]; {
		case rival == nil || rival == h.claims:
			claim.Verdict = agent.KeySeen
		case slices.Contains(live, rival):
			claim.Verdict = agent.KeyBusy
		default:
			return i, rival, nil
		}
	}
	return len(claims), nil, nil
}

// take adds a key that nobody has, in a free slot of the table, unless it is too old to tell.
func (h *holding) take(claim *agent.KeyClaim, at int, force bool, now int64) agent.Verdict {
	seconds := int64(noTime)
	if !claim.Time.IsZero() {
		seconds = claim.Time.Unix()
	}
	if !force && (seconds != noTime && seconds <= h.set.horizon || h.set.lost != nil && h.mayBeLost(seconds, now)) {
		return agent.KeyTooOld
	}
	h.set.recent.put(at, &claim.Key, h.add(&claim.Key, seconds, now))
	return agent.KeyNew
}

func (c *Claims) all() []*holding {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Values(c.holdings))
}

func (c *Claims) end() []*holding {
	c.mu.Lock()
	c.ended = true
	c.mu.Unlock()
	return c.all()
}

// GiveUp frees the keys of an attempt that has lost.
func (c *Claims) GiveUp() {
	for _, h := range c.end() {
		h.giveUp()
		go h.file.discard() // the caller may hold a lock
	}
}

// Sync comes before the transaction of a commit, which names the files that it makes durable.
func (c *Claims) Sync() error {
	for _, h := range c.all() {
		if err := h.finish(); err != nil {
			return fmt.Errorf("store the batch's duplicate keys: %w", err)
		}
	}
	return nil
}

// Write stores the keys in that transaction.
func (c *Claims) Write(tx sqldb.Tx, now time.Time) error {
	for _, h := range c.all() {
		if err := h.store(tx, now); err != nil {
			return err
		}
	}
	return nil
}

// Committed makes the keys count, once that transaction has.
func (c *Claims) Committed() {
	for _, h := range c.end() {
		h.keep()
	}
}
