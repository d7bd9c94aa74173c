package sqlite

import (
	"math"
	"sync"

	"github.com/weir/weir/internal/batch"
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

	// mu guards the rest, and the holdings in the set. Other sets are worked on meanwhile.
	mu             sync.Mutex
	loaded, closed bool
	indexPath      string
	index          keyIndex
	recent         keyTable
	stored         map[packID]owner
	open           map[owner]*Claims
	last           owner
	// horizon is the newest record time among the keys that were purged.
	horizon int64
}

// close is called with mu held.
func (s *keySet) close() error {
	s.closed = true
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
