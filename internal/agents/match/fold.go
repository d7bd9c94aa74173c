package match

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// result holds the values of each side's record, or nil.
type result [2][]byte

// Fold implements [agent.Aggregator]. It drops a page that is spent, and what an earlier agent of its name has closed.
func (m *matcher) Fold(b agent.Batch, group agent.Group) error {
	if !slices.Contains(bucketKeys[:], group.Key) {
		return nil
	}
	k := &bucket{matcher: m, batch: b, name: group.Key}
	until := deadline(group.Until.UnixMilli())
	err := k.takeIn(group.Parts)
	if err == nil {
		err = k.settle(until)
	}
	if err != nil {
		return fmt.Errorf("match the records of %s: %w", group.Key, err)
	}
	k.keep(until)
	return nil
}

// takeIn reads the index, and stores the records of the partials.
func (k *bucket) takeIn(parts [][]byte) (err error) {
	arrived := k.spare[:0]
	for _, part := range parts {
		switch markOf(part) {
		case indexMark:
			k.index, err = decodeIndex(part)
		case pageMark:
			arrived, err = k.appendEntries(arrived, part)
		}
		if err != nil {
			return err
		}
	}
	k.spare = arrived
	// A batch knows only when it began, and the flush follows its commit.
	end := k.endOfWait(k.batch)
	for i := range arrived {
		arrived[i].due = max(arrived[i].due, end)
	}
	return k.store(arrived)
}

// PartitionKey implements [plan.Linker].
func (*matcher) PartitionKey(key string) string {
	bucket, _, _ := strings.Cut(key, "/")
	return bucket
}

// Linked implements [plan.Linker].
func (m *matcher) Linked() []string {
	spent := m.spent
	m.spent = nil
	return spent
}

// Release implements [plan.Trickler].
func (m *matcher) Release(b agent.Batch) (bool, error) {
	if len(m.ready) == 0 {
		m.ready = nil
		return false, nil
	}
	next := m.ready[0]
	m.ready = m.ready[1:]
	r := b.New(m.result)
	for of, values := range next {
		if values == nil {
			continue
		}
		own, err := m.restore(b, side(of), values)
		if err != nil {
			return false, err
		}
		r.Put(of, udr.RecordValue(own))
	}
	switch {
	case next[right] == nil:
		b.Route(m.only[left], r)
	case next[left] == nil:
		b.Route(m.only[right], r)
	case m.disagreement(r.At(int(left)).Record(), r.At(int(right)).Record()) != 0:
		b.Route(m.different, r)
	case m.wantsSame:
		b.Route(m.same, r)
	}
	return true, nil
}
