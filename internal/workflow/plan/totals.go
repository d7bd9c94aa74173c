package plan

import (
	"github.com/weir/weir/internal/config/suggest"
	"github.com/weir/weir/pkg/udr"
)

// resolveTotals finds the fields whose control totals are kept at an agent.
func (p *Plan) resolveTotals(n *Node) {
	for _, name := range n.Totals {
		if n.Input == nil || n.Input.Kind() != udr.KindRecord {
			p.report(n, nil, "totals add up the records that reach an agent, and none reach this one; put them beside the encode agent")
			return
		}
		path, err := suggest.Path(n.Input, name)
		if err != nil {
			p.report(n, nil, "totals: %v", err)
		} else if kind := path.Field().Type.Kind(); kind != udr.KindInt && kind != udr.KindDecimal {
			p.report(n, nil, "totals: %s is %s, but only an int or a decimal adds up exactly", name, path.Field().Type)
		} else {
			n.TotalPaths = append(n.TotalPaths, path)
		}
	}
}
