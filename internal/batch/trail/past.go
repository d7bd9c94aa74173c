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

// Decisions is one agent's verdicts on duplicate keys, and the records that went to ECS from
// it. The nil Decisions has none.
type Decisions struct {
	verdicts, aside []decision
}

// KeyStart is as much of a duplicate key as the detail of a verdict holds.
type KeyStart [4]byte

type decision struct {
	offset int64
	source unique.Handle[string]
	key    KeyStart
	nth    uint16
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
		if source == (unique.Handle[string]{}) || source.Value() != note.Origin.Source {
			source = unique.Make(note.Origin.Source)
		}
		d := decision{offset: note.Origin.Offset, source: source, nth: uint16(note.Nth), kind: note.Kind}
		of := p.of(note.Agent)
		copy(d.key[:], note.Detail)
		if isVerdict {
			of.verdicts = append(of.verdicts, d)
		} else {
			of.aside = append(of.aside, d)
		}
	}
	return nil
}

// AddRefused takes in a record that a forwarder delivered, but its receiver refused.
func (p Past) AddRefused(forwarder string, origin udr.Origin) {
	of := p.of(forwarder)
	of.aside = append(of.aside, decision{offset: origin.Offset, source: unique.Make(origin.Source), kind: Delivered})
}

func (p Past) of(agent string) *Decisions {
	if p[agent] == nil {
		p[agent] = new(Decisions)
	}
	return p[agent]
}

// Sort makes the decisions ready to be looked up.
func (p Past) Sort() {
	for _, d := range p {
		for _, list := range [][]decision{d.verdicts, d.aside} {
			slices.SortStableFunc(list, func(a, b decision) int { return cmp.Compare(a.offset, b.offset) })
		}
	}
}

// find returns the first decision on an origin that matches, or nil.
func find(list []decision, origin *udr.Origin, matches func(*decision) bool) *decision {
	i, _ := slices.BinarySearchFunc(list, origin.Offset, func(d decision, offset int64) int { return cmp.Compare(d.offset, offset) })
	for ; i < len(list) && list[i].offset == origin.Offset; i++ {
		if d := &list[i]; d.source.Value() == origin.Source && matches(d) {
			return d
		}
	}
	return nil
}

// Match says how a claim is known.
type Match uint8

// The ways in which it can be.
const (
	Unknown Match = iota
	// ByPlace means that the record has had a verdict, but on another key.
	ByPlace
	ByKey
)

// Verdict returns the one that a record was given. Its place among its siblings counts only
// if they all had the same, since they may have changed places.
func (d *Decisions) Verdict(origin *udr.Origin, nth int, key KeyStart) (agent.Verdict, Match) {
	if d == nil {
		return 0, Unknown
	}
	match := ByKey
	found := find(d.verdicts, origin, func(d *decision) bool { return d.key == key && d.nth == uint16(nth) })
	if found == nil {
		found = find(d.verdicts, origin, func(d *decision) bool { return d.key == key })
	}
	if found == nil {
		match = ByPlace
		found = find(d.verdicts, origin, func(d *decision) bool { return d.nth == uint16(nth) })
		if found == nil || find(d.verdicts, origin, func(d *decision) bool { return d.kind != found.kind }) != nil {
			return 0, Unknown
		}
	}
	verdict, _ := found.kind.Verdict()
	return verdict, match
}

// SetAside reports whether the agent sent a record to ECS.
func (d *Decisions) SetAside(origin *udr.Origin, nth int) bool {
	return d != nil && find(d.aside, origin, func(d *decision) bool { return d.kind != Delivered && d.nth == uint16(nth) }) != nil
}

// Deferred reports whether the agent left a record to a later batch.
func (d *Decisions) Deferred(origin *udr.Origin, nth int) bool {
	return d != nil && find(d.aside, origin, func(d *decision) bool { return d.kind == Deferred && d.nth == uint16(nth) }) != nil
}

// Refused reports whether the agent's receiver refused any record of an origin.
func (d *Decisions) Refused(origin *udr.Origin) bool {
	return d != nil && find(d.aside, origin, func(d *decision) bool { return d.kind == Delivered }) != nil
}

// InECS reports whether any record of an origin went there from the agent.
func (d *Decisions) InECS(origin *udr.Origin) bool {
	return d != nil && find(d.aside, origin, func(*decision) bool { return true }) != nil
}
