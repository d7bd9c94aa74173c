package plan

import (
	"fmt"
	"slices"

	"github.com/weir/weir/internal/batch/usage"
	"github.com/weir/weir/internal/config/suggest"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Usage is the workflow's setting for the copy of what it delivers.
type Usage struct {
	Time string `yaml:"time" doc:"The field with a delivered record's own time, if that is not its first time field."`
	Off  bool   `yaml:"off" doc:"Batches keep no copy of what they deliver, so weir find has none of it."`
}

// Delivery is how the records of an output are kept and added up. An output is an agent at which
// they are encoded for a forwarder, or delivered as they are.
type Delivery struct {
	*usage.Layout
	// Sums holds the amounts that the audit takes from this output.
	Sums []Sum
	// Counts means that the audit counts its records as delivered.
	Counts bool
}

// Sum is a column of an output, and its name in the audit.
type Sum struct {
	Name   string
	Column int
}

// findOutputs comes after the boundary is found.
func (p *Plan) findOutputs() {
	var outputs []*Node
	for _, n := range p.Nodes {
		if n.Input == nil || n.Input.Kind() != udr.KindRecord || len(n.Sinks) == 0 || is[Outlet](n.First) {
			continue
		}
		amounts := slices.Clone(p.Amounts)
		for _, i := range n.Boundary.Amounts {
			amounts = append(amounts, n.Input.Fields()[i].Name)
		}
		n.Delivery = &Delivery{Layout: usage.NewLayout(n.Input, amounts, p.usage.Time)}
		shape := &n.Delivery.Shape
		shape.Output, shape.Sinks = n.Name, n.Sinks
		shape.IsDerived = p.entryOf(n, nil) != n
		shape.IsAside = n.Alerts || n.getsOnlyDuplicates()
		for _, earlier := range outputs {
			p.compareOutputs(earlier, n)
		}
		outputs = append(outputs, n)
	}
	for _, amount := range p.Amounts {
		chooseSums(outputs, amount)
	}
	chooseCounted(outputs)
}

// chooseCounted has each use counted once, if it can be at the outputs that have amounts.
func chooseCounted(outputs []*Node) {
	hasSums := slices.ContainsFunc(outputs, func(n *Node) bool { return len(n.Delivery.Sums) > 0 })
	var shapes []*usage.Shape
	for _, n := range outputs {
		if len(n.Delivery.Sums) > 0 || !hasSums {
			shapes = append(shapes, &n.Delivery.Shape)
		}
	}
	counted, canAdd := usage.Countable(shapes)
	if !canAdd {
		counted = counted[:1]
	}
	for _, shape := range counted {
		find(outputs, shape.Output).Delivery.Counts = true
	}
}

// getsOnlyDuplicates reports whether each way to n is by a side route of an agent that keeps duplicate keys.
func (n *Node) getsOnlyDuplicates() bool {
	return len(n.From) > 0 && !slices.ContainsFunc(n.From, func(before *Node) bool {
		isSide := before.Keys != nil && !slices.Contains(before.Outputs[agent.Main].To, n)
		return !isSide && !before.getsOnlyDuplicates()
	})
}

// entryOf returns the agent that gets an output's use as the other gets its own: the first aggregate that only it follows, or else itself.
func (p *Plan) entryOf(output, other *Node) *Node {
	for _, n := range p.Nodes {
		if n.Aggregates != "" && !n.Releases && output.Follows(n) && (other == nil || !other.Follows(n)) {
			return n
		}
	}
	return output
}

// compareOutputs notes whether two may get the same use. Those that a script gives one type along
// different routes are taken to divide its records. Of two that get just the same, records are preferred to totals.
func (p *Plan) compareOutputs(first, second *Node) {
	a, b := p.entryOf(first, second), p.entryOf(second, first)
	isCopy, overlaps := true, false
	for _, n := range p.Nodes {
		overlaps = overlaps || a.Follows(n) && b.Follows(n) && a.Input != b.Input
		for _, out := range n.Outputs {
			isCopy = isCopy && slices.Contains(out.To, a) == slices.Contains(out.To, b)
			overlaps = overlaps || out.forks(a, b)
		}
	}
	if overlaps {
		second.Delivery.Overlaps = append(second.Delivery.Overlaps, first.Name)
	}
	original, repeat := first, second
	if a != first && b == second {
		original, repeat = second, first
	}
	if isCopy && repeat.Delivery.CopyOf == "" {
		repeat.Delivery.CopyOf = original.Name
	}
}

// forks reports whether a route gives one copy of a record to the way to a, and another to the way to b.
func (o Output) forks(a, b *Node) bool {
	return slices.ContainsFunc(o.To, func(x *Node) bool {
		return (a == x || a.Follows(x)) && slices.ContainsFunc(o.To, func(y *Node) bool { return y != x && (b == y || b.Follows(y)) })
	})
}

// chooseSums has an amount summed once. If that cannot be, each output's sum has a name of its own.
func chooseSums(outputs []*Node, amount string) {
	var shapes []*usage.Shape
	for _, n := range outputs {
		if i := n.Delivery.Index(amount); i >= 0 && n.Delivery.Columns[i].IsAmount {
			shapes = append(shapes, &n.Delivery.Shape)
		}
	}
	counted, canAdd := usage.Countable(shapes)
	for _, shape := range counted {
		sum := Sum{amount, shape.Index(amount)}
		if !canAdd {
			sum.Name = shape.Output + "." + amount
		}
		delivery := find(outputs, shape.Output).Delivery
		delivery.Sums = append(delivery.Sums, sum)
	}
}

// KeepsUsage reports whether batches keep a copy of what they deliver.
func (p *Plan) KeepsUsage() bool { return !p.usage.Off && p.standIn == nil }

// CheckUsage reports a time field that no delivered record has.
func (p *Plan) CheckUsage() error {
	var times []string
	for _, n := range p.Nodes {
		if n.unsure {
			return nil
		}
		for i := 0; n.Delivery != nil && i < len(n.Delivery.Columns); i++ {
			if column := n.Delivery.Columns[i]; column.Kind == udr.KindTime {
				times = append(times, column.Name)
			}
		}
	}
	if p.usage.Time == "" || slices.Contains(times, p.usage.Time) {
		return nil
	}
	return fmt.Errorf("no record that is delivered has a time %q%s", p.usage.Time, suggest.Hint(p.usage.Time, times))
}
