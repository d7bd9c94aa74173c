package upload

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/weir/weir/internal/connect/remote"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/pkg/agent"
)

// fillBlanks replaces a hidden file by a hidden copy that holds its number, since not every
// protocol can write into a file. If that was done before a crash, the sum is not known.
func fillBlanks(ctx context.Context, server *remote.Server, hidden remote.Path, blanks []format.Blank, sequence int64) (filled remote.Path, sum string, err error) {
	filled = remote.Path{Dir: hidden.Dir, Name: strings.TrimSuffix(hidden.Name, ".tmp") + ".numbered.tmp"}
	draft, err := server.Stat(ctx, hidden)
	if errors.Is(err, fs.ErrNotExist) {
		return filled, "", nil
	} else if err != nil {
		return filled, "", err
	}
	content := server.Read(ctx, draft, 0, draft.Size)
	digest := sha256.New()
	defer content.Close()
	if err := server.Put(ctx, filled, io.TeeReader(&filler{content: content, blanks: blanks, sequence: sequence}, digest)); err != nil {
		return filled, "", err
	}
	// Only the one who removes the draft goes on, so a processor that was frozen meanwhile does not deliver again.
	if err = server.Remove(ctx, draft); errors.Is(err, fs.ErrNotExist) {
		err = agent.Outage(fmt.Errorf("%s was taken while its number was filled in", server.Location(hidden)))
	}
	return filled, hex.EncodeToString(digest.Sum(nil)), err
}

// filler reads a file with its blanks filled.
type filler struct {
	content          io.Reader
	blanks           []format.Blank
	sequence, offset int64
}

func (f *filler) Read(p []byte) (int, error) {
	n, err := f.content.Read(p)
	for _, blank := range f.blanks {
		if at := blank.Offset - f.offset; at < int64(n) && at > -int64(blank.Width) {
			copy(p[max(at, 0):n], blank.Encode(f.sequence)[max(-at, 0):])
		}
	}
	f.offset += int64(n)
	return n, err
}
