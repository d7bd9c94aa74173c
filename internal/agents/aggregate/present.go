package aggregate

import (
	"fmt"
	"strings"
	"time"

	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// HasIdleStates implements [plan.Presenter]. An integral is open in a window that has no records.
func (a *aggregator) HasIdleStates() bool { return a.hasEmptyWindows }

// Present implements [plan.Presenter].
func (a *aggregator) Present(b agent.Batch, state *agent.State) (*udr.Record, error) {
	if state.Key == "" || strings.HasPrefix(state.Key, seriesMark) || strings.HasPrefix(state.Key, pageMark) {
		return nil, nil
	}
	tally, _, err := a.mergeParts([][]byte{state.Data})
	if err != nil || tally == nil || state.Records == 0 && !tally.At(carriedField).Bool() {
		return nil, err
	}
	if err := a.cutAt(tally, b.Now()); err != nil {
		return nil, err
	}
	result, err := a.resultOf(b, tally)
	if err != nil {
		return nil, err
	}
	view := udr.New(a.view)
	for i := range a.view.Fields() {
		view.Put(i, result.At(i))
	}
	return view, nil
}

// cutAt leaves out of a tally's integrals what lies ahead, since they take the present level to hold until the window's end.
func (l *layout) cutAt(tally *udr.Record, now time.Time) error {
	latest := tally.At(latestField).Time()
	span := l.spanAt(latest)
	for i := range l.columns {
		c := &l.columns[i]
		if c.function != integral || l.Window == nil || !span.Holds(now) {
			continue
		}
		ahead := c.inUnits(areaOf(tally.At(c.level).Decimal(), later(now, latest), span.End))
		soFar, err := udr.DecimalValue(tally.At(c.value).Decimal().Sub(ahead))
		if err != nil {
			return fmt.Errorf("%s: %w", c.result.Name, err)
		}
		tally.Put(c.value, soFar)
	}
	return nil
}

// NeedsClock implements [plan.ClockReader].
func (a *aggregator) NeedsClock() bool { return a.hasEmptyWindows }
