package match

import (
	"fmt"
	"time"

	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// waiting is what operators are shown of a bucket.
type waiting struct {
	Left, Right int64
	// Earliest and Latest are the records' own times.
	Earliest, Latest time.Time
}

// HasIdleStates implements [plan.Presenter].
func (*matcher) HasIdleStates() bool { return false }

// Present implements [plan.Presenter].
func (m *matcher) Present(_ agent.Batch, state *agent.State) (*udr.Record, error) {
	if markOf(state.Data) != indexMark {
		return nil, nil
	}
	x, err := decodeIndex(state.Data)
	if err != nil {
		return nil, err
	}
	total := x.total()
	state.Due = total.due.time()
	state.Key += fmt.Sprintf(": %d of %s, %d of %s, from %s to %s", total.records[left], m.settings.Left, total.records[right], m.settings.Right,
		total.first.Format(time.RFC3339), total.last.Format(time.RFC3339))
	shown, err := udr.ValueOf(waiting{total.records[left], total.records[right], total.first, total.last})
	return shown.Record(), err
}
