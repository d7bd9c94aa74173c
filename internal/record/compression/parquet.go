package compression

import (
	"errors"
	"io"
	"os"

	"github.com/weir/weir/internal/record/parquetrows"
	"github.com/weir/weir/internal/record/parquettype"
	"github.com/weir/weir/pkg/agent"
)

// openParquet copies the file to disk first, since its end says how to read its start.
func openParquet(wrapped *watched) (io.Reader, *parquettype.Column, error) {
	spool, size, err := copyToDisk(wrapped)
	if err != nil {
		// A full disk is no damage to the file. The cause is only text, or a missing folder would pass for a source that has gone.
		if wrapped.failure == nil {
			wrapped.failure = agent.Outage(errors.New("keep a temporary copy of the Parquet file: " + err.Error()))
		}
		return nil, nil, err
	}
	rows, err := parquetrows.Open(spool, size)
	if err != nil {
		return nil, nil, errors.Join(err, spool.Close())
	}
	return spooled{rows, spool}, rows.Columns(), nil
}

// Columns is for [parquettype.Of].
func (r *reader) Columns() *parquettype.Column { return r.columns }

// copyToDisk returns a file with no name, so that nothing is left if its reader is dropped, or the process killed.
func copyToDisk(content io.Reader) (*os.File, int64, error) {
	spool, err := os.CreateTemp("", "weir-parquet-")
	if err != nil {
		return nil, 0, err
	}
	_ = os.Remove(spool.Name()) // which fails only where an open file cannot be removed
	size, err := io.Copy(spool, content)
	if err != nil {
		return nil, 0, errors.Join(err, spool.Close())
	}
	return spool, size, nil
}

// spooled frees its copy at the end.
type spooled struct {
	rows  io.Reader
	spool *os.File
}

func (s spooled) Read(p []byte) (int, error) {
	n, err := s.rows.Read(p)
	if err != nil {
		_ = s.spool.Close() // nothing in it is needed now
	}
	return n, err
}
