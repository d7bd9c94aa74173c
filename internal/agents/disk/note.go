package disk

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"strconv"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/sys/unix"

	"github.com/weir/weir/internal/agents/internal/pickup"
	"github.com/weir/weir/internal/record/compression"
	"github.com/weir/weir/internal/record/wrapping"
)

// escapedPath is a path that survives JSON, even if it is not UTF-8.
type escapedPath string

func escape(path string) escapedPath { return escapedPath((&url.URL{Path: path}).EscapedPath()) }

func (p escapedPath) String() string {
	path, _ := url.PathUnescape(string(p)) // it came from escape
	return path
}

// stamp is what the file system says of a file. While it stays the same, so does the content.
type stamp struct {
	Path     escapedPath `json:"path"`
	Inode    uint64      `json:"inode"`
	Size     int64       `json:"size"`
	Modified int64       `json:"modified"`
	// Changed cannot be set back, as Modified is by cp -p and rsync.
	Changed int64 `json:"changed"`

	regular bool
}

func stampOf(path string) (stamp, error) {
	var stat unix.Stat_t
	if err := unix.Stat(path, &stat); err != nil {
		return stamp{}, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	return newStamp(path, &stat), nil
}

func newStamp(path string, stat *unix.Stat_t) stamp {
	return stamp{escape(path), stat.Ino, stat.Size, stat.Mtim.Nano(), stat.Ctim.Nano(), stat.Mode&unix.S_IFMT == unix.S_IFREG}
}

// note is what the collector remembers of a file: the stored form of [agent.Source.Note].
type note struct {
	stamp
	Compression string `json:"compression,omitempty"`
	pickup.Fingerprint
	// Head is the hash of the first bytes of a packed file of which nothing can be unpacked.
	Head uint64 `json:"head,omitempty"`
	// Growing means that its writer may not have finished.
	Growing bool `json:"growing,omitempty"`
	// Part is set for a file in an archive, whose own stamp is Archive.
	Part    *compression.Part `json:"part,omitempty"`
	Archive stamp             `json:"archive,omitzero"`
}

// onDisk returns the stamp of the file that holds its bytes.
func (n note) onDisk() stamp {
	if n.Part != nil {
		return n.Archive
	}
	return n.stamp
}

func (n note) identity() string {
	return strconv.FormatUint(n.Inode, 10) + string(escape(n.Part.Suffix()))
}

func readNote(stored []byte) (note, error) {
	n, err := pickup.ReadNote[note](stored)
	n.regular = true
	n.Archive.regular = n.Part != nil
	return n, err
}

func (n note) bytes() []byte {
	stored, _ := json.Marshal(n) // it holds only numbers and text
	return stored
}

func stampOfOpen(file *os.File) (stamp, error) {
	var stat unix.Stat_t
	if err := unix.Fstat(int(file.Fd()), &stat); err != nil {
		return stamp{}, &fs.PathError{Op: "stat", Path: file.Name(), Err: err}
	}
	return newStamp(file.Name(), &stat), nil
}

// describe reads the start of an open file or, if that is an archive, of each file in it.
func describe(file *os.File, goal wrapping.Goal) ([]note, error) {
	whole, err := stampOfOpen(file)
	if err != nil {
		return nil, err
	}
	parts, err := compression.Parts(file, whole.Size, goal)
	notes := []note{{stamp: whole}}
	if len(parts) > 0 {
		notes = nil
	}
	for _, part := range parts {
		n := note{stamp: whole, Part: part, Archive: whole}
		n.Path, n.Size = escape(file.Name()+part.Suffix()), part.Size()
		notes = append(notes, n)
	}
	for i := 0; i < len(notes) && err == nil; i++ {
		var content io.Reader
		notes[i].Compression, content = notes[i].Part.Unwrap(io.NewSectionReader(file, 0, whole.Size), goal)
		notes[i].Fingerprint, err = pickup.TakeAll(notes[i].Compression, content)
	}
	if err == nil && notes[0].hasNoContent() {
		notes[0].Head, err = hashHead(file, whole.Size)
	}
	return notes, err
}

func hashHead(file *os.File, size int64) (uint64, error) {
	head, err := io.ReadAll(io.NewSectionReader(file, 0, min(size, pickup.StartSize)))
	return xxhash.Sum64(head), err
}

// hasNoContent reports whether it is a packed file of which nothing can be unpacked.
func (n note) hasNoContent() bool { return n.Part == nil && n.Compression != "" && n.Length == 0 }

func (n note) wrapping() pickup.Wrapping {
	return pickup.Wrapping{Size: n.onDisk().Size, Compression: n.Compression, Part: n.Part}
}

// keepWrapping unwraps a file as it was when it was n, if it has only been touched since.
func (n note) keepWrapping(described []note, file *os.File) ([]note, error) {
	if !n.wrapping().Overrides(described[0].wrapping()) {
		return described, nil
	}
	now := note{stamp: described[0].onDisk(), Compression: n.Compression}
	var err error
	now.Fingerprint, err = pickup.TakeAll(now.Compression, now.content(file))
	if now.Start == n.Start {
		return []note{now}, err
	}
	return described, err
}

// raw returns the bytes that the file had when it was described, from an offset on.
func (n note) raw(file *os.File, from int64) io.Reader {
	if n.Part != nil {
		return n.Part.Frame(io.NewSectionReader(file, n.Part.Offset+from, n.Part.Packed-from))
	}
	return io.NewSectionReader(file, from, n.Size-from)
}

// content returns those bytes after decompression.
func (n note) content(file *os.File) io.Reader {
	return compression.NewReader(n.Compression, n.raw(file, 0))
}

// open returns the file, as it was or grown, or else an error that wraps [fs.ErrNotExist].
func (n note) open() (*os.File, error) {
	file, err := os.Open(n.onDisk().Path.String())
	if err != nil {
		return nil, err
	}
	same, err := n.isSameAs(file)
	if err == nil && !same {
		err = fmt.Errorf("%s was replaced after it was found: %w", file.Name(), fs.ErrNotExist)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// openContent is a [pickup.Opener].
func (n note) openContent() (io.ReadCloser, error) {
	file, err := n.open()
	if err != nil {
		return nil, err
	}
	return pickup.ReadCloser{Reader: n.content(file), Closer: file}, nil
}

// endsInLine reports whether a plain file has no line end at its end.
func (n note) endsInLine() bool {
	if n.Compression != "" || n.Size == 0 || n.Part != nil {
		return false
	}
	file, err := os.Open(n.Path.String())
	if err != nil {
		return true
	}
	defer file.Close()
	last := []byte{0}
	_, _ = file.ReadAt(last, n.Size-1) // if it has shrunk, the batch finds that out
	return last[0] != '\n'
}

// isSameAs reports whether an open file is that of n, as it was or grown.
func (n note) isSameAs(file *os.File) (bool, error) {
	now, err := stampOfOpen(file)
	if err != nil || now == n.onDisk() || n.Part != nil || now.Inode != n.Inode || now.Size <= n.Size {
		return now == n.onDisk(), err
	}
	grown, err := pickup.Take(note{stamp: now, Compression: n.Compression}.content(file))
	return n.Begins(grown), err
}
