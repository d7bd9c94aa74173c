package write

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/pkg/agent"
)

// findBlanks returns how to ask the sending encoder where a file holds its sequence number.
func findBlanks(c agent.Config, gzip bool) (func(agent.Batch) ([]format.Blank, error), error) {
	for _, sender := range c.Senders() {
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

// fillBlanks makes the number durable before the file is renamed. After a crash it writes
// the same bytes again, or finds that the file has been renamed.
func fillBlanks(hidden string, blanks []format.Blank, sequence int64) error {
	file, err := os.OpenFile(hidden, os.O_WRONLY, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	for _, blank := range blanks {
		_, writeErr := file.WriteAt(blank.Spell(sequence), blank.Offset)
		err = errors.Join(err, writeErr)
	}
	return errors.Join(err, file.Sync(), file.Close())
}
