package fetch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path"

	"github.com/cespare/xxhash/v2"

	"github.com/weir/weir/internal/compression"
	"github.com/weir/weir/internal/connect/remote"
	"github.com/weir/weir/pkg/agent"
)

const headSize = 16 << 10

// note is what the collector remembers of a file: the stored form of [agent.Source.Note].
// It names no server, so a mark outlives a new address or protocol.
type note struct {
	Dir string `json:"dir"`
	// Name is bytes, because it need not be UTF-8.
	Name []byte `json:"name"`
	remote.Stamp
	// Generation counts the earlier files of this name.
	Generation  int    `json:"generation,omitempty"`
	Compression string `json:"compression,omitempty"`
	// Head is the fingerprint of the first headSize bytes.
	Head uint64 `json:"head"`
}

func readNote(stored []byte) (n note, err error) {
	if err := json.Unmarshal(stored, &n); err != nil {
		return n, fmt.Errorf("the stored note on a file is damaged: %w", err)
	}
	return n, nil
}

func (n note) bytes() []byte {
	stored, _ := json.Marshal(n) // it holds only numbers and text
	return stored
}

func (n note) file() remote.File {
	return remote.File{Path: remote.Path{Dir: n.Dir, Name: string(n.Name)}, Stamp: n.Stamp}
}

// identity is the same for all generations.
func (n note) identity() string {
	return (&url.URL{Path: path.Join(n.Dir, string(n.Name))}).EscapedPath()
}

// describe reads the start of a file.
func (c *collector) describe(ctx context.Context, f remote.File) (note, error) {
	start := c.server.Read(ctx, f, 0, min(f.Size, headSize))
	defer start.Close()
	head, err := io.ReadAll(start)
	return note{Dir: f.Dir, Name: []byte(f.Name), Stamp: f.Stamp, Compression: compression.Detect(head), Head: xxhash.Sum64(head)}, err
}

// startsWith reports whether a file holds the bytes that have committed up to a position.
func (c *collector) startsWith(ctx context.Context, n note, committed agent.Position) (bool, error) {
	end := n.Size
	if n.Compression == "" {
		if end = committed.Offset; end > n.Size {
			return false, nil
		}
	}
	raw := c.server.Read(ctx, n.file(), 0, end)
	defer raw.Close()
	digest := xxhash.New()
	read, err := io.Copy(digest, io.LimitReader(compression.NewReader(n.Compression, raw), committed.Offset))
	if read == committed.Offset {
		return digest.Sum64() == committed.Checksum, nil
	}
	if errors.Is(err, compression.ErrDamaged) { // That is not for the collector to report: the batch meets it.
		err = nil
	}
	return false, err
}
