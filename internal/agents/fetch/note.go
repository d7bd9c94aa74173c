package fetch

import (
	"context"
	"encoding/json"
	"io"
	"net/url"
	"path"
	"strconv"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/weir/weir/internal/agents/internal/pickup"
	"github.com/weir/weir/internal/connect/remote"
	"github.com/weir/weir/internal/record/compression"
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
	// Part is set for a file in an archive. Dir, Name, Stamp and Head are then the archive's.
	Part *compression.Part `json:"part,omitempty"`
}

// size returns that of its own bytes.
func (n note) size() int64 {
	if n.Part != nil {
		return n.Part.Size()
	}
	return n.Size
}

func (n note) wrapping() pickup.Wrapping {
	return pickup.Wrapping{Size: n.Size, Compression: n.Compression, Part: n.Part}
}

// hasNoContent reports whether it is a packed file of which nothing can be unpacked.
func (n note) hasNoContent() bool { return n.Part == nil && n.Compression != "" && n.Length == 0 }

// path names it on its server.
func (n note) path() string { return pathOf(n.file().Path) + n.Part.Suffix() }

func pathOf(p remote.Path) string { return path.Join(p.Dir, p.Name) }

func (n note) bytes() []byte {
	stored, _ := json.Marshal(n) // it holds only numbers and text
	return stored
}

func (n note) file() remote.File {
	return remote.File{Path: remote.Path{Dir: n.Dir, Name: string(n.Name)}, Stamp: n.Stamp}
}

// identity is the same for all generations.
func (n note) identity() string {
	return (&url.URL{Path: n.path()}).EscapedPath()
}

func (c *collector) readHead(ctx context.Context, f remote.File) ([]byte, error) {
	start := c.server.Read(ctx, f, 0, min(f.Size, headSize))
	defer start.Close()
	return io.ReadAll(start)
}

// hasHeadOf reports whether a file starts with the bytes that an earlier one did.
func (c *collector) hasHeadOf(ctx context.Context, f remote.File, earlier note) (bool, error) {
	head, err := c.readHead(ctx, f)
	return xxhash.Sum64(head[:min(int64(len(head)), earlier.Size)]) == earlier.Head, err
}

// describe reads the start of a file or, if that is an archive, of each file in it.
func (c *collector) describe(ctx context.Context, f remote.File) ([]note, error) {
	head, err := c.readHead(ctx, f)
	if err != nil {
		return nil, err
	}
	file := &randomAccess{ctx: ctx, server: c.server, file: f, head: head}
	defer file.Close()
	parts, err := compression.Parts(file, f.Size, c.goal)
	if len(parts) == 0 {
		parts = []*compression.Part{nil}
	}
	notes := make([]note, len(parts))
	for i := 0; i < len(notes) && err == nil; i++ {
		n := note{Dir: f.Dir, Name: []byte(f.Name), Stamp: f.Stamp, Head: xxhash.Sum64(head), Part: parts[i]}
		var content io.Reader
		n.Compression, content = n.Part.Unwrap(io.NewSectionReader(file, 0, f.Size), c.goal)
		n.Fingerprint, err = pickup.TakeAll(n.Compression, content)
		notes[i] = n
	}
	return notes, err
}

// raw returns its own bytes from an offset on. Nothing is downloaded until they are read.
func (c *collector) raw(ctx context.Context, n note, from int64) io.ReadCloser {
	if n.Part == nil {
		return c.server.Read(ctx, n.file(), from, n.Size)
	}
	packed := c.server.Read(ctx, n.file(), n.Part.Offset+from, n.Part.Offset+n.Part.Packed)
	return pickup.ReadCloser{Reader: n.Part.Frame(packed), Closer: packed}
}

// content returns those after decompression.
func (c *collector) content(ctx context.Context, n note) io.ReadCloser {
	raw := c.raw(ctx, n, 0)
	return pickup.ReadCloser{Reader: compression.NewReader(n.Compression, raw), Closer: raw}
}

// endsInLine reports whether a plain file has no line end at its end.
func (c *collector) endsInLine(ctx context.Context, n note) (bool, error) {
	if n.Compression != "" || n.Part != nil || n.Size == 0 || n.Lined == n.Size {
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

// randomAccess reads a file at any offsets, with one download for as long as each follows on the last.
type randomAccess struct {
	ctx    context.Context
	server *remote.Server
	file   remote.File
	// head is the start of the file, which is at hand.
	head []byte

	download io.ReadCloser
	offset   int64
}

func (r *randomAccess) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset < 0 || offset >= r.file.Size {
		return 0, io.EOF
	}
	wanted := p[:min(int64(len(p)), r.file.Size-offset)]
	if offset < int64(len(r.head)) {
		n = copy(wanted, r.head[offset:])
	}
	from := offset + int64(n)
	if n < len(wanted) {
		if r.download == nil || r.offset != from {
			_ = r.Close() // it was only read
			r.download = r.server.Read(r.ctx, r.file, from, r.file.Size)
		}
		read, err := io.ReadFull(r.download, wanted[n:])
		n, r.offset = n+read, from+int64(read)
		if err != nil {
			return n, err
		}
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

func (r *randomAccess) Close() error {
	if r.download == nil {
		return nil
	}
	return r.download.Close()
}
