package disk

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/weir/weir/internal/agents/internal/pickup"
	"github.com/weir/weir/internal/record/wrapping"
	"github.com/weir/weir/pkg/agent"
)

// known is a file that has committed, up to its mark.
type known struct {
	agent.Mark
	note
	// continuedBy is the file in this scan that carries on from the mark.
	continuedBy *file
}

func (k *known) Committed() *agent.Mark { return &k.Mark }

// memory is the known files.
type memory struct {
	pickup.Memory[*known]
	keys   map[string]bool
	inodes map[uint64]bool
	// byStamp holds the one that a file was, or those that it held, by their paths.
	byStamp map[stamp]map[escapedPath]*known
	// byPath holds the latest of each name.
	byPath map[escapedPath]*known
}

func remember(marks []agent.Mark) (*memory, error) {
	m := &memory{keys: map[string]bool{}, inodes: map[uint64]bool{}, byStamp: map[stamp]map[escapedPath]*known{}, byPath: map[escapedPath]*known{}}
	for _, mark := range marks {
		n, err := readNote(mark.Note)
		if err != nil {
			return nil, err
		}
		k := &known{Mark: mark, note: n}
		m.Add(k)
		if m.byStamp[n.onDisk()] == nil {
			m.byStamp[n.onDisk()] = map[escapedPath]*known{}
		}
		m.keys[mark.Key] = true
		m.inodes[n.Inode] = true
		m.byStamp[n.onDisk()][n.Path] = k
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
	// twins holds the identities of all the files of its archive, if it is the one to dispose of that.
	twins []string
}

// isDone reports whether all of it has committed, and it has not changed since.
func (f *file) isDone() bool {
	return f.continues != nil && f.continues.stamp == f.stamp && f.continues.Done
}

// recognise returns what a file holds, if all of that is known and the file has not changed.
func (m *memory) recognise(now stamp, like file) (files []*file) {
	contents := m.byStamp[now]
	for _, path := range slices.Sorted(maps.Keys(contents)) {
		if k := contents[path]; k.Part != nil && k.Part.Of != len(contents) {
			return nil
		}
		files = append(files, contents[path].asFile(like))
	}
	return files
}

func (k *known) asFile(like file) *file {
	like.note, like.continues = k.note, k
	k.continuedBy = &like
	return &like
}

// identify describes what a file holds, and finds what each of those starts with.
func (m *memory) identify(path string, like file, goal wrapping.Goal) (files []*file, _ error) {
	opened, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	notes, err := describe(opened, goal)
	if k := m.byPath[escape(path)]; err == nil && k != nil && k.Position.Offset > 0 {
		notes, err = k.keepWrapping(notes, opened)
	}
	for i := 0; i < len(notes) && err == nil; i++ {
		if k := m.byStamp[notes[i].onDisk()][notes[i].Path]; k != nil {
			files = append(files, k.asFile(like))
			continue
		}
		f := like
		f.note = notes[i]
		files, err = append(files, &f), m.match(&f, opened)
	}
	return files, err
}

func (m *memory) match(f *file, opened *os.File) (err error) {
	related := func(k *known) bool {
		rotated := f.follower && strings.HasPrefix(string(f.Path), string(k.Path))
		// An archive that was cut short has had no files, and one of these takes its place.
		return k.Path == f.Path || k.Path == f.onDisk().Path && k.Position.Offset == 0 || k.Position.Offset > 0 && (k.identity() == f.identity() || rotated && !k.Empty)
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(f.content(opened)), nil }
	f.Match, err = m.Match(f.Fingerprint, open, related)
	// Any content starts with none, so only its own bytes show that a file completes a damaged one.
	f.Starts = slices.DeleteFunc(f.Starts, func(k *known) bool {
		if k.Position.Offset > 0 || !k.hasNoContent() {
			return false
		}
		head, failure := hashHead(opened, k.Size)
		err = errors.Join(err, failure)
		return head != k.Head
	})
	return err
}

// overlap finds how much of a file after an offset is the start of a known one.
func (m *memory) overlap(f *file, from int64) (pickup.Overlap[*known], error) {
	return m.Overlap(pickup.Candidate[*known]{
		Fingerprint: f.Fingerprint, Open: f.openContent, From: from,
		Namesake: m.byPath[f.Path],
		Reopen: func(k *known) (io.ReadCloser, error) {
			if k.continuedBy == nil {
				return nil, fs.ErrNotExist
			}
			return k.continuedBy.openContent()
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
			return k.identity() == f.identity() && k.Position.Offset == f.Starts[0].Position.Offset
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
			if i := slices.IndexFunc(f.Starts, func(k *known) bool { return k.continuedBy == nil && related(f, k) }); i >= 0 {
				f.continues, f.Starts[i].continuedBy = f.Starts[i], f
			}
		}
	}
}
