package engine

import (
	"github.com/quagmt/udecimal"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/pkg/udr"
)

// addUp adds a record that the agent has not set aside to its totals.
func (s *step) addUp(r *udr.Record) {
	for i := range s.totals {
		if v := s.node.TotalPaths[i].Get(r); v.Kind() == udr.KindInt {
			s.totals[i] = s.totals[i].Add(udecimal.MustFromInt64(v.Int(), 0))
		} else {
			s.totals[i] = s.totals[i].Add(v.Decimal())
		}
	}
}

func (s *step) totalName(i int) string { return s.node.Name + "." + s.node.TotalPaths[i].String() }

// totals returns the batch's control totals.
func (p *Pipeline) totals() (all map[string]udr.Decimal) {
	for _, s := range p.steps {
		for i, total := range s.totals {
			if all == nil {
				all = map[string]udr.Decimal{}
			}
			all[s.totalName(i)] = total
		}
	}
	return all
}

// sheet adds up the balance. The batch's in is what entered and its out is what the
// forwarders say that they took, so a record lost between two agents shows.
func (p *Pipeline) sheet() batch.Sheet {
	sheet := batch.Sheet{Totals: p.totals(), Buffered: p.rolled, Summed: len(p.plan.Amounts) > 0, Shares: p.shares.list()}
	for _, s := range p.steps {
		if s.counts == (batch.Balance{}) {
			continue
		}
		if s.output.sums != nil {
			sheet.Amounts = batch.AddAmounts(sheet.Amounts, s.output.amounts()...)
		}
		sheet.Agents = append(sheet.Agents, batch.AgentBalance{Agent: s.node.Name, Balance: s.counts})
		outcomes := s.counts
		outcomes.In = 0
		outcomes.Resumed = 0
		outcomes.Out = s.delivered
		sheet.Total.Add(outcomes)
	}
	sheet.Total.In, sheet.Total.Resumed = p.entered, p.resumed
	return sheet
}
