package outfile

import (
	"encoding/json"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/pkg/agent"
)

// FindBlanks returns how to ask the sending encoder where a file holds its sequence number.
func FindBlanks(c agent.Config, gzip bool) (func(agent.Batch) ([]format.Blank, error), error) {
	for _, sender := range c.Workflow().Agent(c.Name()).Before {
		metric, _, err := c.FindMetric(sender + "." + format.BlanksMetric)
		if err != nil {
			continue
		}
		if gzip {
			return nil, agent.Mistakef("gzip", "the files of %s hold their sequence number, which cannot be put into a compressed file; remove gzip", sender)
		}
		return func(b agent.Batch) (blanks []format.Blank, err error) {
			err = json.Unmarshal([]byte(b.Metric(metric).Text()), &blanks)
			return blanks, err
		}, nil
	}
	return func(agent.Batch) ([]format.Blank, error) { return nil, nil }, nil
}
