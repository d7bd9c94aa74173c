package fetch

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"path"
	"strconv"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/weir/weir/internal/compression"
	"github.com/weir/weir/internal/connect/remote"
	"github.com/weir/weir/internal/pickup"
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
	// Head is the hash of the first headSize bytes, as they are stored.
	Head uint64 `json:"head"`
	pickup.Fingerprint
	// Growing means that its writer may not have finished.
	Growing bool `json:"growing,omitempty"`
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
	n := note{Dir: f.Dir, Name: []byte(f.Name), Stamp: f.Stamp, Compression: compression.Detect(head), Head: xxhash.Sum64(head)}
	if err != nil {
		return n, err
	}
	// Only a compressed file can need more.
	rest := c.server.Read(ctx, f, int64(len(head)), f.Size)
	defer rest.Close()
	n.Fingerprint, err = pickup.Take(compression.NewReader(n.Compression, io.MultiReader(bytes.NewReader(head), rest)))
	return n, err
}

// content returns a file after decompression. Nothing is downloaded until it is read.
func (c *collector) content(ctx context.Context, n note) io.ReadCloser {
	raw := c.server.Read(ctx, n.file(), 0, n.Size)
	return struct {
		io.Reader
		io.Closer
	}{compression.NewReader(n.Compression, raw), raw}
}

// endsInLine reports whether a plain file has no line end at its end.
func (c *collector) endsInLine(ctx context.Context, n note) (bool, error) {
	if n.Compression != "" || n.Size == 0 || n.Lined == n.Size {
		return false, nil
	}
	end := c.server.Read(ctx, n.file(), n.Size-1, n.Size)
	defer end.Close()
	last, err := io.ReadAll(end)
	return string(last) != "\n", err
}

// modified returns when a file was last written by its server's clock, if that says.
func modified(stamp remote.Stamp) (time.Time, bool) {
	seconds, err := strconv.ParseInt(stamp.Version, 10, 64)
	return time.Unix(seconds, 0), err == nil
}
