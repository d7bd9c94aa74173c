package trail

import (
	"cmp"
	"slices"
	"unique"

	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Past is what must stand when a batch is rated again, by agent.
type Past map[string]*Decisions

// Decisions is one agent's verdicts on duplicate keys, and the records that it sent to ECS.
// The nil Decisions has none.
type Decisions struct {
	verdicts, aside []decision
}

type decision struct {
	offset int64
	source unique.Handle[string]
	nth    int32
	kind   Kind
}

// Add takes in the notes of a page. Sort must follow the last.
func (p Past) Add(page []byte) error {
	var source unique.Handle[string]
	for note, err := range Notes(page) {
		if err != nil {
			return err
		}
		_, isVerdict := note.Kind.Verdict()
		if !isVerdict && note.Kind != Rejected && note.Kind != Deferred {
			continue
		}
		if p[note.Agent] == nil {
			p[note.Agent] = new(Decisions)
		}
		list := &p[note.Agent].aside
		if isVerdict {
			list = &p[note.Agent].verdicts
		}
		if source == (unique.Handle[string]{}) || source.Value() != note.Origin.Source {
			source = unique.Make(note.Origin.Source)
		}
		*list = append(*list, decision{note.Origin.Offset, source, int32(note.Nth), note.Kind})
	}
	return nil
}

// Sort makes the decisions ready to be looked up.
func (p Past) Sort() {
	for _, d := range p {
		for _, list := range [][]decision{d.verdicts, d.aside} {
			slices.SortFunc(list, func(a, b decision) int { return cmp.Compare(a.offset, b.offset) })
		}
	}
}

func find(list []decision, origin *udr.Origin, nth int) (Kind, bool) {
	i, _ := slices.BinarySearchFunc(list, origin.Offset, func(d decision, offset int64) int { return cmp.Compare(d.offset, offset) })
	for ; i < len(list) && list[i].offset == origin.Offset; i++ {
		if int(list[i].nth) == nth && list[i].source.Value() == origin.Source {
			return list[i].kind, true
		}
	}
	return 0, false
}

// Verdict returns the one that a record's key was given, if it was claimed.
func (d *Decisions) Verdict(origin *udr.Origin, nth int) (agent.Verdict, bool) {
	if d == nil {
		return 0, false
	}
	kind, _ := find(d.verdicts, origin, nth)
	return kind.Verdict()
}

// SetAside reports whether a record went to ECS.
func (d *Decisions) SetAside(origin *udr.Origin, nth int) bool {
	if d == nil {
		return false
	}
	_, found := find(d.aside, origin, nth)
	return found
}
