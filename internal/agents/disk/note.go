package disk

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"

	"golang.org/x/sys/unix"

	"github.com/weir/weir/internal/compression"
	"github.com/weir/weir/internal/pickup"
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
	// Growing means that its writer may not have finished.
	Growing bool `json:"growing,omitempty"`
}

func readNote(stored []byte) (n note, err error) {
	if err := json.Unmarshal(stored, &n); err != nil {
		return n, fmt.Errorf("the stored note on a file is damaged: %w", err)
	}
	n.regular = true
	return n, nil
}

func (n note) bytes() []byte {
	stored, _ := json.Marshal(n) // it holds only numbers and text
	return stored
}

// describe reads the start of an open file.
func describe(file *os.File) (note, error) {
	var stat unix.Stat_t
	if err := unix.Fstat(int(file.Fd()), &stat); err != nil {
		return note{}, &fs.PathError{Op: "stat", Path: file.Name(), Err: err}
	}
	n := note{stamp: newStamp(file.Name(), &stat)}
	magic := make([]byte, compression.MagicSize)
	if _, err := file.ReadAt(magic, 0); err != nil && !errors.Is(err, io.EOF) {
		return note{}, err
	}
	n.Compression = compression.Detect(magic)
	var err error
	n.Fingerprint, err = pickup.Take(n.content(file))
	return n, err
}

// content returns what the file held when it was described, after decompression.
func (n note) content(file *os.File) io.Reader {
	return compression.NewReader(n.Compression, io.NewSectionReader(file, 0, n.Size))
}

// open returns the file, as it was or grown, or else an error that wraps [fs.ErrNotExist].
func (n note) open() (*os.File, error) {
	file, err := os.Open(n.Path.String())
	if err != nil {
		return nil, err
	}
	now, err := describe(file)
	if err == nil && !n.stillHeldBy(now) {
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
	return readCloser{n.content(file), file}, nil
}

type readCloser struct {
	io.Reader
	io.Closer
}

// endsInLine reports whether a plain file has no line end at its end.
func (n note) endsInLine() bool {
	if n.Compression != "" || n.Size == 0 {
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

// stillHeldBy reports whether now is the file of n, as it was or grown.
func (n note) stillHeldBy(now note) bool {
	grown := now.Size > n.Size && n.Begins(now.Fingerprint)
	return now.stamp == n.stamp || now.Inode == n.Inode && grown
}
