package match

import (
	"bytes"
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/zeebo/xxh3"
)

// sitting is one try at settling the earliest records of a bucket that are due.
type sitting struct {
	*bucket
	until deadline
	// horizon is the first time in the due pages that it has left out, or nil if it has them all.
	horizon *time.Time
	// entries holds those of the pages that it has taken, of which there are own, and then their neighbours.
	entries []entry
	own     int
	results []result
}

// settle lets leave what is final, among as many of the due pages as one flush should take.
func (k *bucket) settle(until deadline) error {
	due := slices.DeleteFunc(slices.Clone(k.pages), func(p *page) bool { return p.due > until })
	slices.SortFunc(due, func(a, b *page) int { return a.first.Compare(b.first) })
	// Where pages overlap in time, a few of them may settle nothing.
	for limit := k.sizes.sitting; len(due) > 0; limit *= 2 {
		taken := 0
		for size := 0; taken < len(due) && size < limit; taken++ {
			size += due[taken].size
		}
		s := &sitting{bucket: k, until: until}
		if taken < len(due) {
			s.horizon = &due[taken].first
		}
		if err := s.load(due[:taken]); err != nil {
			return err
		}
		before := s.unsettled()
		if err := s.decide(); err != nil {
			return err
		}
		if s.unsettled() <= before/2 {
			k.ready = s.results
			k.remove(due[:taken])
			return k.store(slices.DeleteFunc(s.entries[:s.own], func(e entry) bool { return e.gone }))
		}
	}
	return nil
}

// unsettled counts the records that are due, and have neither left nor been put off.
func (s *sitting) unsettled() (count int) {
	for i := range s.entries {
		if e := &s.entries[i]; !e.gone && e.due <= s.until {
			count++
		}
	}
	return count
}

// sees reports whether the sitting has all the records that may pair with one of that time.
func (s *sitting) sees(at time.Time) bool { return s.horizon == nil || s.horizon.Sub(at) > s.within }

func (s *sitting) load(pages []*page) (err error) {
	s.entries = s.spare[:0]
	for _, p := range pages {
		if s.entries, err = s.read(s.entries, p); err != nil {
			return err
		}
	}
	s.own = len(s.entries)
	s.spare = s.entries
	if len(pages) == len(s.pages) {
		return nil
	}
	return s.loadNeighbours()
}

// loadNeighbours adds the records that are not due, but may pair with those that are.
// They cannot leave, so their pages stay as they are.
func (s *sitting) loadNeighbours() (err error) {
	if !slices.ContainsFunc(s.pages, func(p *page) bool { return p.due > s.until }) {
		return nil
	}
	var times []time.Time
	keys := map[string][]byte{}
	for _, e := range s.entries {
		if e.due <= s.until && s.sees(e.at) {
			times = append(times, e.at)
			keys[string(e.key)] = e.key
		}
	}
	slices.SortFunc(times, time.Time.Compare)
	var others []entry
	for _, p := range s.pages {
		if p.due <= s.until || !s.isNear(times, p.first, p.last) {
			continue
		}
		if others, err = s.read(others[:0], p); err != nil {
			return err
		}
		for _, e := range others {
			if key, wanted := keys[string(e.key)]; wanted && s.isNear(times, e.at, e.at) {
				s.entries = append(s.entries, entry{side: e.side, at: e.at, due: e.due, key: key})
			}
		}
	}
	return nil
}

// isNear reports whether any of the sorted times is within reach of a span.
func (s *sitting) isNear(times []time.Time, first, last time.Time) bool {
	i := sort.Search(len(times), func(i int) bool { return first.Sub(times[i]) <= s.within })
	return i < len(times) && times[i].Sub(last) <= s.within
}

// decide pairs the records of each key.
func (s *sitting) decide() error {
	type hashed struct {
		hash uint64
		*entry
	}
	all := make([]hashed, len(s.entries))
	for i := range s.entries {
		all[i] = hashed{xxh3.Hash(s.entries[i].key), &s.entries[i]}
	}
	slices.SortFunc(all, func(a, b hashed) int {
		if a.hash != b.hash {
			return cmp.Compare(a.hash, b.hash)
		}
		return cmp.Or(bytes.Compare(a.key, b.key), cmp.Compare(a.side, b.side), a.at.Compare(b.at))
	})
	p := pairing{sitting: s}
	var ofKey []*entry
	for i, each := range all {
		ofKey = append(ofKey, each.entry)
		if i+1 < len(all) && all[i+1].hash == each.hash && bytes.Equal(all[i+1].key, each.key) {
			continue
		}
		if err := p.pair(ofKey); err != nil {
			return err
		}
		ofKey = ofKey[:0]
	}
	return nil
}

// emit makes a result of one record, or of one of each side.
func (s *sitting) emit(entries ...*entry) {
	var r result
	for _, e := range entries {
		r[e.side] = e.values
		e.gone = true
	}
	s.results = append(s.results, r)
}
