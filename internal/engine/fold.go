package engine

import (
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/weir/weir/internal/state/keyed"
	"github.com/weir/weir/internal/workflow/plan"
	"github.com/weir/weir/pkg/agent"
)

// foldFeed hands an aggregator its keys.
type foldFeed struct {
	byteFeed
	step   *step
	groups map[string]*group
	// left is in order. linked holds further groups, of which the least key is firstLinked.
	left, linked []*group
	firstLinked  string
	// spare holds groups that are not in use yet.
	spare []group
}

type group struct {
	agent.Group
	// stored means that one of its parts is a state.
	stored bool
	// room is for the parts of most groups: a state and a partial.
	room [2][]byte
}

func byKey(a, b *group) int { return strings.Compare(a.Key, b.Key) }

// groupsAtOnce is how many are allocated together.
const groupsAtOnce = 128

func (f *foldFeed) read() error {
	f.groups = map[string]*group{}
	for {
		item, err := keyed.Next(f.in)
		if errors.Is(err, io.EOF) {
			f.order()
			change := &f.step.pipeline.stateChange
			change.Keep = slices.Grow(change.Keep, len(f.left))
			return nil
		} else if err != nil {
			return err
		}
		g := f.groupOf(item.Key)
		if len(g.Parts) == 0 {
			f.left = append(f.left, g)
		}
		g.add(item)
	}
}

// manyGroups is more than anyone reads through, and than the processor's caches hold.
const manyGroups = 10_000

// order spares a large flush of an unordered log its sorting, after which each part would be fetched from memory anew.
func (f *foldFeed) order() {
	if len(f.left) < manyGroups || !f.step.node.Logs[0].Unordered {
		slices.SortFunc(f.left, byKey)
	} else if i := slices.Index(f.left, f.groups[""]); i > 0 {
		f.left[0], f.left[i] = f.left[i], f.left[0]
	}
}

func (f *foldFeed) groupOf(key string) *group {
	g := f.groups[key]
	if g == nil {
		key = strings.Clone(key) // or the state that is kept under it would hold all the input until the commit
		if len(f.spare) == 0 {
			f.spare = make([]group, groupsAtOnce)
		}
		g = &f.spare[0]
		f.spare = f.spare[1:]
		g.Group = agent.Group{Key: key, Parts: g.room[:0], Until: f.step.pipeline.job.Until}
		f.groups[key] = g
	}
	return g
}

func (g *group) add(item keyed.Item) {
	g.Parts = append(g.Parts, item.Data)
	g.Records += item.Records
	g.stored = g.stored || item.Kind == keyed.State
}

func (f *foldFeed) fill(limit int) (more bool, _ error) {
	if f.groups == nil {
		if err := f.read(); err != nil {
			return false, err
		}
	}
	for range limit {
		if f.linked != nil && (len(f.left) == 0 || f.firstLinked < f.left[0].Key) {
			f.left = append(f.left, f.linked...)
			f.linked = nil
			slices.SortFunc(f.left, byKey)
		}
		released, err := f.step.release()
		switch {
		case err != nil:
			return false, err
		case released:
			continue
		case len(f.left) == 0:
			return false, nil
		}
		if err := f.foldNext(); err != nil {
			return false, err
		}
	}
	return true, nil
}

func (f *foldFeed) foldNext() error {
	s, change := f.step, &f.step.pipeline.stateChange
	g := f.left[0]
	f.left = f.left[1:]
	kept := len(change.Keep)
	if err := s.invoke(func() error { return s.value.(agent.Aggregator).Fold(s, g.Group) }); err != nil {
		return err
	}
	g.Parts = nil
	clear(g.room[:])
	if g.stored && len(change.Keep) == kept {
		change.Drop = append(change.Drop, g.Key)
	}
	linker, links := s.value.(plan.Linker)
	if !links {
		return nil
	}
	for _, state := range change.Keep[kept:] {
		s.pipeline.unfinished = s.pipeline.unfinished || !g.Until.IsZero() && state.Due.Equal(agent.AtOnce)
	}
	return f.include(linker.Linked())
}

// include adds keys that the flush would not have folded.
func (f *foldFeed) include(keys []string) error {
	job := &f.step.pipeline.job
	for _, key := range keys {
		if f.groups[key] != nil {
			continue
		}
		state, err := job.Host.State(job.Collector, key)
		if err != nil {
			return err
		}
		g := f.groupOf(key)
		if state.Data != nil {
			g.add(keyed.Item{Kind: keyed.State, Records: state.Records, Data: state.Data})
		}
		if f.linked == nil || key < f.firstLinked {
			f.firstLinked = key
		}
		f.linked = append(f.linked, g)
	}
	return nil
}
