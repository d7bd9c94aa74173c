package disk

import (
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/weir/weir/internal/pickup"
	"github.com/weir/weir/pkg/agent"
)

// known is a file that has committed, up to its mark.
type known struct {
	agent.Mark
	note
	// heldBy is the file in this scan that carries on from the mark.
	heldBy *file
}

func (k *known) Committed() *agent.Mark { return &k.Mark }

// memory is the known files.
type memory struct {
	pickup.Memory[*known]
	keys    map[string]bool
	inodes  map[uint64]bool
	byStamp map[stamp]*known
	// byPath holds the latest of each name.
	byPath map[escapedPath]*known
}

func remember(marks []agent.Mark) (*memory, error) {
	m := &memory{keys: map[string]bool{}, inodes: map[uint64]bool{}, byStamp: map[stamp]*known{}, byPath: map[escapedPath]*known{}}
	for _, mark := range marks {
		n, err := readNote(mark.Note)
		if err != nil {
			return nil, err
		}
		k := &known{Mark: mark, note: n}
		m.Add(k)
		m.keys[mark.Key], m.inodes[n.Inode], m.byStamp[n.stamp] = true, true, k
		if other := m.byPath[n.Path]; other == nil || other.Changed < n.Changed {
			m.byPath[n.Path] = k
		}
	}
	return m, nil
}

// file is one that is in the folder now.
type file struct {
	note
	pickup.Match[*known]
	name string
	// follower means that its name does not match, but that it may be a file whose name did.
	follower bool
	// continues is the known file that it is.
	continues *known
}

// identify describes a file and finds what it starts with, in one pass over it.
func (m *memory) identify(f *file, path string) error {
	opened, err := os.Open(path)
	if err != nil {
		return err
	}
	defer opened.Close()
	if f.note, err = describe(opened); err != nil {
		return err
	}
	related := func(k *known) bool {
		rotated := f.follower && strings.HasPrefix(string(f.Path), string(k.Path))
		return k.Path == f.Path || k.Position.Offset > 0 && (k.Inode == f.Inode || rotated && !k.Empty)
	}
	f.Match, err = m.Match(f.Fingerprint, f.content(opened), related)
	return err
}

// overlap finds how much of a file after an offset is the start of a known one.
func (m *memory) overlap(f *file, from int64) (pickup.Overlap[*known], error) {
	return m.Overlap(pickup.Candidate[*known]{
		Fingerprint: f.Fingerprint, Open: f.openContent, From: from,
		Namesake: m.byPath[f.Path],
		Reopen: func(k *known) (io.ReadCloser, error) {
			if k.heldBy == nil {
				return nil, fs.ErrNotExist
			}
			return k.heldBy.openContent()
		},
	})
}

// pair decides which known file each file is. One that is still under its own name
// comes first; only then can another name be the same file, rotated.
func pair(files []*file) {
	for _, related := range []func(*file, *known) bool{
		func(f *file, k *known) bool {
			return k.Path == f.Path && k.Position.Offset == f.Starts[0].Position.Offset
		},
		func(f *file, k *known) bool {
			return k.Inode == f.Inode && k.Position.Offset == f.Starts[0].Position.Offset
		},
		func(f *file, k *known) bool { return k.Path == f.Path && f.Repeats == nil },
		func(f *file, k *known) bool {
			return f.Repeats == nil || k.Position.Offset == f.Repeats.Position.Offset
		},
	} {
		for _, f := range files {
			if f.continues != nil {
				continue
			}
			if i := slices.IndexFunc(f.Starts, func(k *known) bool { return k.heldBy == nil && related(f, k) }); i >= 0 {
				f.continues, f.Starts[i].heldBy = f.Starts[i], f
			}
		}
	}
}
