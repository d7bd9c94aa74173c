package disk

import (
	"cmp"
	"io"
	"os"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/weir/weir/pkg/agent"
)

// known is a file that has committed, up to its mark.
type known struct {
	agent.Mark
	note
	// taken means that a file in this scan carries on from the mark.
	taken bool
}

// head is a fingerprint of the first headSizes[level] bytes. Level -1 is no bytes.
type head struct {
	level int
	hash  uint64
}

// memory finds the known files that a file could be.
type memory struct {
	all     []*known
	keys    map[string]bool
	inodes  map[uint64]bool
	byStamp map[stamp]*known
	byHead  map[head][]*known
	// longest holds, for each head, the known file with that head that has committed furthest.
	longest map[head]*known
}

func remember(marks []agent.Mark) (*memory, error) {
	m := &memory{keys: map[string]bool{}, inodes: map[uint64]bool{}, byStamp: map[stamp]*known{}, byHead: map[head][]*known{}, longest: map[head]*known{}}
	for _, mark := range marks {
		n, err := readNote(mark.Note)
		if err != nil {
			return nil, err
		}
		k, longest := &known{Mark: mark, note: n}, head{level: -1}
		for level, hash := range n.Heads {
			if headSizes[level] <= mark.Position.Offset {
				longest = head{level, hash}
				if other := m.longest[longest]; other == nil || other.Position.Offset < mark.Position.Offset {
					m.longest[longest] = k
				}
			}
		}
		m.all, m.byHead[longest] = append(m.all, k), append(m.byHead[longest], k)
		m.keys[mark.Key], m.inodes[n.Inode], m.byStamp[n.stamp] = true, true, k
	}
	return m, nil
}

// file is one that is in the folder now.
type file struct {
	note
	name string
	// follower means that its name does not match, but that it may be a file whose name did.
	follower bool
	// starts holds the known files whose committed bytes it starts with, longest first.
	starts []*known
	// repeats is one of those after whose bytes it has no more.
	repeats *known
	// continues is the one that it is.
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
	candidates := slices.Clone(m.byHead[head{level: -1}])
	for level, hash := range f.Heads {
		candidates = append(candidates, m.byHead[head{level, hash}]...)
	}
	slices.SortStableFunc(candidates, func(a, b *known) int { return cmp.Compare(a.Position.Offset, b.Position.Offset) })

	content, digest, offset := f.content(opened), xxhash.New(), int64(0)
	for _, k := range candidates {
		if k.Position.Offset > offset {
			read, err := io.Copy(digest, io.LimitReader(content, k.Position.Offset-offset))
			if isFailureToRead(err) {
				return err
			}
			if offset += read; offset < k.Position.Offset {
				break
			}
		}
		// Many files start with the same header, or with no bytes, so that is no tie by itself.
		tied := offset > 0 && !k.Empty || k.Path == f.Path || offset > 0 && k.Inode == f.Inode
		if tied && (offset == 0 || digest.Sum64() == k.Position.Checksum) {
			f.starts = append(f.starts, k)
		}
	}
	slices.Reverse(f.starts)
	if len(f.starts) > 0 && offset > 0 && f.starts[0].Position.Offset == offset {
		if _, err := io.ReadFull(content, make([]byte, 1)); err == io.EOF { // damage is not the end
			f.repeats = f.starts[0]
		} else if isFailureToRead(err) {
			return err
		}
	}
	return nil
}

// startedBy returns a known file that is longer than f and, as far as can be told, starts with it.
func (m *memory) startedBy(f *file) *known {
	level := len(f.Heads) - 1
	if level < 0 || f.Compression != "" {
		return nil
	}
	if k := m.longest[head{level, f.Heads[level]}]; k != nil && !k.Empty && f.Size < k.Position.Offset && k != f.continues {
		return k
	}
	return nil
}

// pair decides which known file each file is. One that is still under its own name
// comes first; only then can another name be the same file, rotated.
func pair(files []*file) {
	for _, related := range []func(*file, *known) bool{
		func(f *file, k *known) bool {
			return k.Path == f.Path && k.Position.Offset == f.starts[0].Position.Offset
		},
		func(f *file, k *known) bool {
			return k.Inode == f.Inode && k.Position.Offset == f.starts[0].Position.Offset
		},
		func(f *file, k *known) bool { return k.Path == f.Path && f.repeats == nil },
		func(f *file, k *known) bool {
			return f.repeats == nil || k.Position.Offset == f.repeats.Position.Offset
		},
	} {
		for _, f := range files {
			if f.continues != nil {
				continue
			}
			if i := slices.IndexFunc(f.starts, func(k *known) bool { return !k.taken && related(f, k) }); i >= 0 {
				f.continues, f.starts[i].taken = f.starts[i], true
			}
		}
	}
}
