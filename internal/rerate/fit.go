package rerate

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/weir/weir/internal/batch/trail"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/workflow/plan"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// holdsNumbers reports whether a field has any, however deep.
func holdsNumbers(field udr.Field) bool {
	switch t := field.Type; t.Kind() {
	case udr.KindRecord:
		return slices.ContainsFunc(t.Fields(), holdsNumbers)
	case udr.KindList, udr.KindTable, udr.KindMap:
		return holdsNumbers(udr.Field{Type: t.Elem()})
	}
	return plan.CanBeAmount(field) || field.Type.Kind() == udr.KindFloat
}

// hasOtherNumbers reports whether an agent's records have numbers that a reversal leaves as they are.
func hasOtherNumbers(n *plan.Node) bool {
	for i, field := range n.Input.Fields() {
		if holdsNumbers(field) && !slices.Contains(n.Boundary.Amounts, i) {
			return true
		}
	}
	return false
}

// whyUnseen says why a receiver would take a reversal for further use, or returns "".
func whyUnseen(n *plan.Node) string {
	chooser, chooses := n.First.(plan.FieldChooser)
	if !chooses || chooser.ChosenFields() == nil {
		return ""
	}
	finder, hasAmount := format.NewFieldFinder(n.Boundary.Marked), false
	var other string
	for _, name := range chooser.ChosenFields() {
		i, found := finder.Find(name)
		switch field := n.Boundary.Marked.Fields()[max(i, 0)]; {
		case !found:
		case field.Name == plan.CorrectionField:
			return ""
		case slices.Contains(n.Boundary.Amounts, i):
			hasAmount = true
		case holdsNumbers(field):
			other = field.Name
		}
	}
	const remedy = "so the reversal would be billed as further use; name that number under amounts, or deliver the field " + plan.CorrectionField
	if other != "" && (!hasAmount || is[agent.Sender](n.First)) { // a file's name at least says what it holds
		return fmt.Sprintf("would deliver its %s as it was, %s", other, remedy)
	}
	if !hasAmount {
		return "delivers none of its amounts, so the reversal would be taken for further use; deliver the field " + plan.CorrectionField
	}
	return ""
}

// Check returns why a plan cannot correct what it has delivered, if there is a reason.
func Check(p *plan.Plan) error {
	switch {
	case p.Realtime():
		return errors.New("a realtime workflow's input cannot be read again")
	case !p.KeepsTrail():
		return errors.New("it has trace: none, so it would not know later what it has corrected")
	}
	for _, n := range p.Nodes {
		if why := whyUncorrectable(p, n); why != "" {
			return fmt.Errorf("%s %s", n.Name, why)
		}
	}
	return nil
}

func whyUncorrectable(p *plan.Plan, n *plan.Node) string {
	switch {
	case is[plan.Inlet](n.First):
		return "receives the records of other workflows, which are not kept"
	case is[plan.Matcher](n.First):
		return "cannot take back the pairs that it has made; match the corrected records under another workflow name"
	case n.Alerts:
	case is[plan.Outlet](n.First):
		return "sends to another workflow, which would take corrections for new records"
	case n.Side == plan.PastBoundary && n.Input != udr.BytesType && slices.ContainsFunc(n.From, func(before *plan.Node) bool { return before.LeadsToBoundary(n) }):
		return "is given both the records of sources and those of an aggregate"
	case n.Side != plan.OnBoundary:
	case n.Aggregates != "" && !is[agent.Retractor](n.First):
		return "cannot take a record out of an aggregate"
	case n.Aggregates != "":
	case is[plan.CorrectionRefuser](n.First) && n.First.(plan.CorrectionRefuser).RefusesCorrections() != "":
		return "takes no corrections: " + n.First.(plan.CorrectionRefuser).RefusesCorrections()
	case n.Sends(false):
		return "both passes records on and ends them; give the roll or the encoding an agent of its own"
	case n.Boundary.Marked == nil:
		return fmt.Sprintf("is given a field %s or %s that is no string, and corrections need those names", plan.CorrectionField, plan.CorrectsField)
	case len(p.Amounts) == 0 && !n.Boundary.Released:
		return "delivers records, but the workflow does not say which fields a reversal negates; add a line such as amounts: [charge]"
	}
	return ""
}

// checkFit refuses a plan that has lost an agent on which the batch's past hangs.
func checkFit(p, previous *plan.Plan, past trail.Past) error {
	for _, name := range slices.Sorted(maps.Keys(past)) {
		if p.Find(name) == nil {
			return fmt.Errorf("the agent %q has judged its records or sent some to ECS, but is no longer in the workflow; put it back", name)
		}
	}
	for _, was := range previous.Nodes {
		if was.Side != plan.OnBoundary {
			continue
		}
		n := p.Find(was.Name)
		if n == nil || n.Side != plan.OnBoundary {
			return fmt.Errorf("its records left by the agent %q, but no longer do, so nothing could take their reversals; put that agent back", was.Name)
		}
		for _, field := range was.Input.Fields() {
			if _, kept := n.Input.Index(field.Name); !kept && holdsNumbers(field) {
				return fmt.Errorf("its records reached %s with a field %s, which their reversals could no longer hold; keep that field, as an optional one", n.Name, field.Name)
			}
		}
	}
	return nil
}

func is[Role any](value any) bool {
	_, plays := value.(Role)
	return plays
}
