package pickup

import (
	"cmp"
	"io"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/weir/weir/internal/record/stream"
	"github.com/weir/weir/pkg/agent"
)

// Known is a collector's file that has committed, up to its mark.
type Known interface {
	comparable
	Committed() *agent.Mark
	Print() Fingerprint
}

// index finds known files by their fingerprints.
type index[K Known] struct {
	All    []K
	byHead map[head][]K
	// byStart is made when it is first needed, and holds the latest files first.
	byStart map[start][]K
}

func (m *index[K]) add(k K) {
	m.All = append(m.All, k)
	if m.byHead == nil {
		m.byHead = map[head][]K{}
	}
	if print := k.Print(); print.Start != 0 {
		longest := print.headWithin(offsetOf(k))
		m.byHead[longest] = append(m.byHead[longest], k)
	}
}

func offsetOf[K Known](k K) int64 { return k.Committed().Position.Offset }

// Match is what a file has in common with the known ones.
type Match[K Known] struct {
	// Starts holds those whose committed bytes it starts with, longest first.
	Starts []K
	// Repeats is one of those after whose bytes it has no more, or the zero K.
	Repeats K
	// digest is that of its own bytes up to the end of the first of Starts, if that has another [Export.Marker].
	digest *xxhash.Digest
}

// match reads as much of a file as it must, once.
func (m *index[K]) match(print Fingerprint, content io.Reader, related func(K) bool, named ...K) (match Match[K], _ error) {
	var candidates []K
	for _, h := range print.heads() {
		candidates = append(candidates, m.byHead[h]...)
	}
	for _, k := range named {
		if k.Print().Start == 0 {
			candidates = append(candidates, k)
		}
	}
	slices.SortStableFunc(candidates, func(a, b K) int { return cmp.Compare(offsetOf(a), offsetOf(b)) })

	digest, offset := xxhash.New(), int64(0)
	for _, k := range candidates {
		mark := k.Committed()
		if mark.Position.Offset > offset {
			read, err := io.Copy(digest, io.LimitReader(content, mark.Position.Offset-offset))
			if IsFailureToRead(err) {
				return match, err
			}
			offset += read
			if offset < mark.Position.Offset {
				break
			}
		}
		if (offset == 0 || digest.Sum64() == mark.Position.Checksum) && (related(k) || m.isTelling(k)) {
			mark.Position = stream.FixDigest(mark.Position, digest)
			match.Starts = append(match.Starts, k)
		}
	}
	slices.Reverse(match.Starts)
	if len(match.Starts) > 0 && offset > 0 && offsetOf(match.Starts[0]) == offset {
		if _, err := io.ReadFull(content, make([]byte, 1)); err == io.EOF { // damage is not the end
			match.Repeats = match.Starts[0]
		} else if IsFailureToRead(err) {
			return match, err
		}
	}
	return match, nil
}

// commonBytes is about as much as any two files of a format may start with, before their first records differ.
const commonBytes = 256

func historyOf[K Known](k K) stream.History {
	history, _ := stream.HistoryOf(k.Committed().Position) // whoever reads on from it reports damage
	return history
}

// isTelling reports whether a file that starts with the committed bytes of k is of its kin. Many
// start with the same header, or with the same few bytes of a record.
func (m *index[K]) isTelling(k K) bool {
	switch offset := offsetOf(k); {
	case offset == 0 || k.Committed().Empty:
		return false
	case offset >= commonBytes:
		return true
	}
	if history := historyOf(k); history.Body > 0 || history.Cut == nil {
		return true
	}
	alike := m.sharingStart(k.Print())
	return len(k.Print().Heads) > 0 && !slices.ContainsFunc(alike, func(other K) bool { return offsetOf(other) > offsetOf(k) })
}

// IsFinishedElsewhere reports whether another file that starts as k did has committed size bytes.
func (m *index[K]) IsFinishedElsewhere(k K, size int64) bool {
	mark := k.Committed()
	return k.Print().Start != 0 && slices.ContainsFunc(m.All, func(other K) bool {
		kin := !mark.Empty || other.Committed().Name == mark.Name || mark.Identity != "" && other.Committed().Identity == mark.Identity
		return kin && other != k && offsetOf(other) >= size && offsetOf(other) > offsetOf(k) && k.Print().Begins(other.Print())
	})
}
