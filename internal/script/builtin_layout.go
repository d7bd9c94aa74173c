package script

import (
	"cmp"
	"go/ast"
	"strings"
	"time"

	"github.com/weir/weir/internal/format/localtime"
	"github.com/weir/weir/internal/format/scalar"
)

// maxLayouts is the most that a machine keeps.
const maxLayouts = 100

type layoutKey struct {
	text    string
	zone    *localtime.Zone
	reading bool
}

// load checks only a layout for reading, since what is written may hold any words, and a part twice.
func (k layoutKey) load() (*scalar.Layout, error) {
	layout, err := scalar.NewLayout(k.text, k.zone)
	if !k.reading {
		return &layout, nil
	}
	return &layout, cmp.Or(scalar.CheckLayout(k.text), err)
}

// layout compiles the second and the third argument of a call. One that is not constant is loaded once for each machine.
func (c *compiler) layout(call *ast.CallExpr, reading bool) eval[*scalar.Layout] {
	notation, isConstant := c.constant(call.Args[1])
	at := c.site(call)
	text := c.expr(call.Args[1]).asText()
	zone := c.zone(call.Args[2])
	if known := c.constantZone(call.Args[2]); isConstant && known != nil {
		layout, err := layoutKey{notation.Text(), known, reading}.load()
		if err != nil {
			c.mistakef(call.Args[1], "%v", err)
		}
		return fixed(layout)
	}
	if err := scalar.CheckLayout(notation.Text()); isConstant && reading && err != nil {
		c.mistakef(call.Args[1], "%v", err)
	}
	return func(m *Machine) *scalar.Layout {
		key := layoutKey{text(m), zone(m), reading}
		if m.layouts[key] == nil {
			key.text = strings.Clone(key.text)
			layout, err := key.load()
			at.check(err)
			if m.layouts == nil || len(m.layouts) == maxLayouts {
				m.layouts = map[layoutKey]*scalar.Layout{}
			}
			m.layouts[key] = layout
		}
		return m.layouts[key]
	}
}

// constantZone returns the zone that e names, or nil unless that is known now.
func (c *compiler) constantZone(e ast.Expr) *localtime.Zone {
	name, isConstant := c.constant(e)
	if !isConstant {
		return nil
	}
	zone, _ := loadZone(name.Text()) // whoever compiles e reports that
	return zone
}

// noteLocalTimes takes the zone of a call that makes an instant of a local time.
func (c *compiler) noteLocalTimes(e ast.Expr) {
	if zone := c.constantZone(e); zone != nil {
		c.program.zones = append(c.program.zones, zone.Location())
	}
}

// LocalZones implements [plan.LocalTimeReader].
func (m *Machine) LocalZones() []*time.Location {
	if m == nil { // its script has mistakes
		return nil
	}
	return m.program.zones
}

func (c *compiler) parseTime(call *ast.CallExpr) operand {
	c.noteLocalTimes(call.Args[2])
	at := c.site(call)
	text := c.expr(call.Args[0]).asText()
	layout := c.layout(call, true)
	return result(at, func(m *Machine) time.Time {
		s := text(m)
		t, err := layout(m).Parse(s)
		if err != nil {
			at.faultf("%.80q %v", s, err)
		}
		return t
	})
}

func (c *compiler) formatTime(call *ast.CallExpr) operand {
	t := argument[time.Time](c, call.Args[0])
	layout := c.layout(call, false)
	return result(c.site(call), func(m *Machine) string {
		at := t(m)
		return string(layout(m).Append(nil, at))
	})
}
