package engine

import (
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Reviser is an aggregator whose results may change though its records do not.
type Reviser interface {
	// Revises reports whether they depend on a script.
	Revises() bool
	// Revisit is Consume for a record that is in already, to have its result computed again.
	Revisit(b agent.Batch, r *udr.Record) error
}

func (n *node) revises() bool {
	reviser, revises := n.first.(Reviser)
	return revises && n.side == onEdge && reviser.Revises()
}

// Revisers names the aggregates that a correction has computed again.
func (p *Plan) Revisers() []string {
	return names(slices.DeleteFunc(slices.Clone(p.nodes), func(n *node) bool { return !n.revises() }))
}

// revisit hands a [Reviser] a record that has not changed.
func (s *step) revisit(r *udr.Record) error {
	s.lane.active = s
	s.begin(r)
	switch err := s.value.(Reviser).Revisit(s, r); {
	case err != nil:
		return s.blame(err)
	case s.call.fate == aggregated:
		s.counts.Created++
	case s.recomputes && !s.Forced():
		return s.blame(fmt.Errorf("its script or a table has changed, but the aggregate of %s is no longer remembered; "+
			"choose later batches, or leave such aggregates as they are with --force", placeOf(r)))
	}
	return nil
}

// recipe spells what an agent computes by: its settings, and the files that they name.
func (n *node) recipe() string {
	if n == nil {
		return ""
	}
	var text strings.Builder
	for _, field := range reflect.Indirect(reflect.ValueOf(n.Settings)).Fields() {
		if !field.CanInterface() {
			continue
		}
		spelling, _ := json.Marshal(field.Interface()) // settings are plain data
		if path, names := field.Interface().(agent.Path); names {
			spelling, _ = os.ReadFile(string(path)) // a folder has none
		}
		text.Write(append(spelling, 0))
	}
	return text.String()
}

// hasChanged reports whether an agent would make something else of the same records than it did.
func (p *Plan) hasChanged(name string, c *Correction) bool {
	recipe := find(p.nodes, name).recipe()
	return recipe != find(c.Former.nodes, name).recipe() ||
		slices.ContainsFunc(c.ChangedTables, func(table string) bool { return strings.Contains(recipe, table) })
}

// doubtsOnResults returns one for each aggregate that has changed, and each changed agent that works on the results of one.
func (p *Plan) doubtsOnResults(c *Correction) (doubts []Doubt) {
	earlier := c.Former.Heirs()
	for _, n := range p.nodes {
		if heir, judges := n.first.(Heir); judges && n.side == onEdge {
			if why := heir.Misfit(earlier[n.Name]); why != "" {
				doubts = append(doubts, Doubt{Agent: n.Name, Message: "its earlier results cannot be made again, since " + why})
			}
		}
	}
	later := slices.Concat(p.afterAggregates(), c.Former.afterAggregates())
	slices.Sort(later)
	for _, name := range slices.Compact(later) {
		if p.hasChanged(name, c) {
			doubts = append(doubts, Doubt{Agent: name,
				Message: "it or its table has changed, but it works on the results of an aggregate, which cannot be given to it again"})
		}
	}
	return doubts
}

// ReaderAfterAggregates returns an agent that works on the results of an aggregate and may read a table, or "".
func (p *Plan) ReaderAfterAggregates(table string) string {
	for _, name := range p.afterAggregates() {
		if strings.Contains(find(p.nodes, name).recipe(), table) {
			return name
		}
	}
	return ""
}

// Doubt is something that a correction would leave as it is, though it may be wrong.
type Doubt struct {
	Agent, Message string
	// InECS means that it is about the records that the agent has sent there.
	InECS bool
}

// Event returns the warning of a doubt.
func (d Doubt) Event() batch.Event {
	return batch.Event{Type: batch.TypeFailure, Level: batch.Warning, Agent: d.Agent, Message: d.Message}
}
