package compression

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/weir/weir/internal/record/wrapping"
)

// inArchive stands between the name of a zip archive and that of a file in it. No folder's name is likely to end so.
const inArchive = "::/"

// Part says which file of a zip archive a source is. It is stored in a collector's notes.
type Part struct {
	Member
	// Of is how many files the archive has.
	Of int `json:"of"`
	// Last means that all of those have committed, so that the archive can be disposed of.
	Last bool `json:"last,omitempty"`
}

// Parts returns those of a file that is to be taken apart, or else none. The error is a failure to read.
func Parts(file io.ReaderAt, size int64, goal wrapping.Goal) ([]*Part, error) {
	members, err := Members(file, size, goal)
	parts := make([]*Part, len(members))
	for i, member := range members {
		parts[i] = &Part{Member: member, Of: len(members)}
	}
	return parts, err
}

// HasSiblings reports whether a source, whose part may be nil, shares its file with others.
func (p *Part) HasSiblings() bool { return p != nil && p.Of > 1 }

// HoldsBack reports whether the source's file must stay for the sake of those.
func (p *Part) HoldsBack() bool { return p.HasSiblings() && !p.Last }

// Suffix returns what follows the name of a source's file in its own. An only part goes by its archive's.
func (p *Part) Suffix() string {
	if !p.HasSiblings() {
		return ""
	}
	return inArchive + string(p.Name)
}

// Unwrap returns the method and the content of a source in a file.
func (p *Part) Unwrap(file *io.SectionReader, goal wrapping.Goal) (method string, content io.Reader) {
	if p == nil {
		return UnwrapFile(file, goal)
	}
	return Unwrap(p.Open(file), goal)
}

// AsLast returns a copy with Last set or not, or nil.
func (p *Part) AsLast(last bool) *Part {
	if p == nil {
		return nil
	}
	own := *p
	own.Last = last
	return &own
}

// SplitName returns the name of a source's file, and the [Part.Suffix].
func SplitName(name string) (file, suffix string) {
	if i := strings.Index(name, inArchive); i >= 0 {
		return name[:i], name[i:]
	}
	return name, ""
}

// FindPart returns the one of a file that has a suffix, or nil if the file is a source as it is.
func FindPart(file io.ReaderAt, size int64, goal wrapping.Goal, suffix string) (*Part, error) {
	parts, err := Parts(file, size, goal)
	for _, part := range parts {
		if part.Suffix() == suffix {
			return part, err
		}
	}
	if err == nil && suffix != "" {
		err = fmt.Errorf("the archive has no %s: %w", strings.TrimPrefix(suffix, inArchive), fs.ErrNotExist)
	}
	return nil, err
}

// EachSource shows the bytes of a local file or, if that is an archive, of each file in it, with its [Part.Suffix].
func EachSource(path string, goal wrapping.Goal, see func(suffix string, raw io.Reader, size int64) error) error {
	file, size, err := openSized(path)
	if err != nil {
		return err
	}
	defer file.Close()
	parts, err := Parts(file, size, goal)
	if err == nil && len(parts) == 0 {
		return see("", file, size)
	}
	for i := 0; i < len(parts) && err == nil; i++ {
		err = see(parts[i].Suffix(), parts[i].Open(file), parts[i].Size())
	}
	return err
}

// OpenSource returns the bytes of one of those, by its path and suffix.
func OpenSource(name string, goal wrapping.Goal) (io.ReadCloser, error) {
	path, suffix := SplitName(name)
	file, size, err := openSized(path)
	if err != nil {
		return nil, err
	}
	switch part, err := FindPart(file, size, goal, suffix); {
	case err != nil:
		return nil, errors.Join(err, file.Close())
	case part != nil:
		return struct {
			io.Reader
			io.Closer
		}{part.Open(file), file}, nil
	}
	return file, nil
}

// openSized gives a pipe the size 0.
func openSized(path string) (*os.File, int64, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, 0, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, 0, errors.Join(err, file.Close())
	}
	return file, info.Size(), nil
}
