package disk

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"slices"
	"sync"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/sys/unix"

	"github.com/weir/weir/internal/compression"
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

// headSizes are the lengths at which the start of a file's content is fingerprinted.
// A batch can commit anywhere, and the longest head before that point finds its mark.
var headSizes = []int64{16, 64, 256, 1 << 10, 4 << 10, 16 << 10}

// note is what the collector remembers of a file: the stored form of [agent.Source.Note].
type note struct {
	stamp
	Compression string `json:"compression,omitempty"`
	// Heads holds a fingerprint for each of headSizes that the content reaches.
	Heads []uint64 `json:"heads,omitempty"`
	// Start is the fingerprint of all the content up to the last of headSizes.
	Start uint64 `json:"start"`
	// Growing means that the file had not settled.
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

// isFailureToRead leaves out damage, which is not for the collector to report: the batch meets it, and goes to ECS.
func isFailureToRead(err error) bool { return err != nil && !errors.Is(err, compression.ErrDamaged) }

// starts holds buffers for fingerprint, which a backlog of small files calls many times a second.
var starts = sync.Pool{New: func() any { return new(bytes.Buffer) }}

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
	err := n.fingerprint(n.content(file))
	return n, err
}

func (n *note) fingerprint(content io.Reader) error {
	room := starts.Get().(*bytes.Buffer)
	defer starts.Put(room)
	room.Reset()
	if _, err := room.ReadFrom(io.LimitReader(content, headSizes[len(headSizes)-1])); isFailureToRead(err) {
		return err
	}
	start := room.Bytes()
	for _, size := range headSizes {
		if size <= int64(len(start)) {
			n.Heads = append(n.Heads, xxhash.Sum64(start[:size]))
		}
	}
	n.Start = xxhash.Sum64(start)
	return nil
}

// content returns what the file held when it was described, after decompression.
func (n note) content(file *os.File) io.Reader {
	return compression.NewReader(n.Compression, io.NewSectionReader(file, 0, n.Size))
}

// stillHeldBy reports whether now is the file of n, as it was or grown.
func (n note) stillHeldBy(now note) bool {
	grown := now.Size > n.Size && len(now.Heads) >= len(n.Heads) && slices.Equal(now.Heads[:len(n.Heads)], n.Heads)
	return now.stamp == n.stamp || now.Inode == n.Inode && grown
}
