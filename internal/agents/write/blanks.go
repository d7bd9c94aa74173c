package write

import (
	"errors"
	"io/fs"
	"os"

	"github.com/weir/weir/internal/format"
)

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
		_, writeErr := file.WriteAt(blank.Encode(sequence), blank.Offset)
		err = errors.Join(err, writeErr)
	}
	return errors.Join(err, file.Sync(), file.Close())
}
