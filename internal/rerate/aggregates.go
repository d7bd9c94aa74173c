package rerate

import (
	"encoding/json"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/weir/weir/internal/script/imports"
	"github.com/weir/weir/internal/workflow/plan"
	"github.com/weir/weir/pkg/agent"
)

func revises(n *plan.Node) bool {
	reviser, revises := n.First.(plan.Reviser)
	return revises && n.Side == plan.OnBoundary && reviser.Revises()
}

// lacks reports whether an aggregate computes more of a record than it did.
func lacks(n, was *plan.Node) bool {
	extender, extends := n.First.(plan.Extender)
	return extends && n.Side == plan.OnBoundary && extender.Lacks(was.First)
}

// Revisers returns the aggregates that a correction has computed again.
func Revisers(p *plan.Plan) []*plan.Node {
	return slices.DeleteFunc(slices.Clone(p.Nodes), func(n *plan.Node) bool { return !revises(n) })
}

// afterAggregates names the agents that work on the results of aggregates, and are no part of a re-rate.
func afterAggregates(p *plan.Plan) (names []string) {
	for _, n := range p.Nodes {
		if n.Side == plan.PastBoundary && !n.Alerts && n.Sends(false) {
			names = append(names, n.Name)
		}
	}
	return names
}

// readerAfterAggregates returns one of those that may read any of some tables, or "".
func readerAfterAggregates(p *plan.Plan, tables []string) string {
	for _, name := range afterAggregates(p) {
		if namesAny(recipeOf(p.Find(name)), tables) {
			return name
		}
	}
	return ""
}

func namesAny(recipe string, tables []string) bool {
	return slices.ContainsFunc(tables, func(table string) bool { return strings.Contains(recipe, table) })
}

// recipeOf returns what an agent computes by: its settings, and the files that they name or that those import.
func recipeOf(n *plan.Node) string {
	if n == nil {
		return ""
	}
	var text strings.Builder
	for _, field := range reflect.Indirect(reflect.ValueOf(n.Settings)).Fields() {
		if !field.CanInterface() {
			continue
		}
		value, _ := json.Marshal(field.Interface()) // settings are plain data
		if path, names := field.Interface().(agent.Path); names {
			value, _ = os.ReadFile(string(path)) // a folder has none
			value = append(value, imports.Text(string(path))...)
		}
		text.Write(append(value, 0))
	}
	return text.String()
}

// change is what lies between two ratings of a batch.
type change struct {
	was, is *plan.Plan
	// tables names those that have other rows.
	tables []string
}

// affects reports whether an agent would make something else of the same records than it did.
func (c change) affects(name string) bool {
	recipe := recipeOf(c.is.Find(name))
	return recipe != recipeOf(c.was.Find(name)) || namesAny(recipe, c.tables)
}

// caveats returns one for each aggregate that has changed, and each changed agent that works on the results of one.
func (c change) caveats() (caveats []Caveat) {
	earlier := c.was.Successors()
	for _, n := range c.is.Nodes {
		if successor, judges := n.First.(plan.Successor); judges && n.Side == plan.OnBoundary {
			if why := successor.Incompatibility(earlier[n.Logs[0].Name]); why != "" {
				caveats = append(caveats, Caveat{Agent: n.Name, Message: "its earlier results cannot be made again, since " + why})
			}
		}
	}
	later := slices.Concat(afterAggregates(c.is), afterAggregates(c.was))
	slices.Sort(later)
	for _, name := range slices.Compact(later) {
		if c.affects(name) {
			caveats = append(caveats, Caveat{Agent: name,
				Message: "it or its table has changed, but it works on the results of an aggregate, which cannot be given to it again"})
		}
	}
	return caveats
}
