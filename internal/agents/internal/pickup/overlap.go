package pickup

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/weir/weir/internal/record/stream"
	"github.com/weir/weir/pkg/agent"
)

const (
	// maxCompared is the most known files with which one file is compared byte by byte.
	maxCompared = 4
	// indexedLines reach past a title and a header.
	indexedLines = 3
	// maxCompleted is the most known files whose first record one file may be a part of.
	maxCompleted = 1000
)

// Opener returns a file's content, after decompression, or an error that wraps [fs.ErrNotExist].
type Opener func() (io.ReadCloser, error)

// Candidate is a file that may begin as a known one did, without holding all of that.
type Candidate[K Known] struct {
	Fingerprint
	Open Opener
	// From is the offset up to which it is known already.
	From int64
	// Namesake is the latest known file that had its name, or the zero K.
	Namesake K
	// Reopen opens a known file that is still there.
	Reopen func(K) (io.ReadCloser, error)
}

// Overlap is how much of a file has been collected as the start of another.
type Overlap[K Known] struct {
	// With is the zero K if nothing has.
	With K
	// Size is that of the bytes which both have, unless the other is gone and nobody can tell.
	Size    int64
	Unknown bool
	// Whole means that the file has no other bytes.
	Whole bool
}

// Explain says why a file whose overlap is unknown waits. It completes "waiting for".
func (o Overlap[K]) Explain() string {
	return fmt.Sprintf("the rest of it, since it starts as %s did, which has been collected and is gone; "+
		"if it is no repeat, set copies: read for one run", o.With.Committed().Name)
}

// IsLeftToDedupe reports whether a workflow can sort out a file whose overlap is unknown. It cannot
// if the file goes on from a cut, which the other file has most likely dealt with.
func IsLeftToDedupe(w agent.Workflow, from agent.Position) bool {
	history, _ := stream.HistoryOf(from) // whoever reads on from it reports damage
	return history.Cut == nil && slices.ContainsFunc(w.Processors(), func(name string) bool { return w.Agent(name).Kind == "dedupe" })
}

// HasRecords reports whether it is known to be more than a header.
func (o Overlap[K]) HasRecords() bool { return o.Size > 0 && o.Size >= historyOf(o.With).Body }

func (m *index[K]) overlap(c Candidate[K]) (best Overlap[K], _ error) {
	completer, err := m.completer(c)
	if err != nil {
		return best, err
	}
	for _, k := range m.likelyStarted(c, completer, c.Namesake) {
		found := Overlap[K]{With: k, Size: c.Length, Whole: true}
		if k != completer {
			found, err = c.compare(k)
		}
		if err != nil {
			return best, err
		}
		// The records of a cancelled batch have not been delivered, and the file may be its correction.
		if history := historyOf(k); history.Cancelled != nil {
			found.Size = min(found.Size, *history.Cancelled)
			found.Unknown = found.Unknown && *history.Cancelled > c.From
		}
		if found.Size > max(best.Size, c.From) && (!best.Unknown || found.Whole) || found.Unknown && !best.Whole {
			best = found
		}
	}
	return best, nil
}

// likelyStarted returns the known files that have committed further than c, and begin alike: the suspects, and the latest.
func (m *index[K]) likelyStarted(c Candidate[K], suspects ...K) (found []K) {
	var none K
	for _, some := range [][]K{suspects, m.sharingStart(c.Fingerprint)} {
		for i := 0; i < len(some) && len(found) < maxCompared; i++ {
			if k := some[i]; k != none && !slices.Contains(found, k) && c.mayStart(k) {
				found = append(found, k)
			}
		}
	}
	return found
}

// completer returns a known file in whose first record c ends, or the zero K.
func (m *index[K]) completer(c Candidate[K]) (found K, _ error) {
	line := len(c.Lines) / lineHash
	if line >= endedLines || c.Length == c.Lined || c.Length == StartSize {
		return found, nil
	}
	latest := m.sharingStart(c.Fingerprint)
	latest = latest[:min(len(latest), maxCompleted)]
	if !slices.ContainsFunc(latest, func(k K) bool { return line < len(k.Print().Ends) }) {
		return found, nil
	}
	content, err := c.Open()
	if err != nil {
		return found, err
	}
	defer content.Close()
	err = withStart(content, func(part []byte) {
		if i := slices.IndexFunc(latest, func(k K) bool { return k.Print().completes(part, line) && c.mayStart(k) }); i >= 0 {
			found = latest[i]
		}
	})
	return found, err
}

func (c Candidate[K]) mayStart(k K) bool {
	return offsetOf(k) > c.From && offsetOf(k) >= c.Length && c.Length > 0 && !k.Committed().Empty && k.Print().Start != 0 && c.Begins(k.Print())
}

// start is a head, or the hashes of some first lines.
type start struct {
	head
	lines string
}

// starts returns those by which a file is found.
func (f Fingerprint) starts() (all []start) {
	for _, h := range f.heads() {
		all = append(all, start{head: h})
	}
	for lines := 1; lines <= indexedLines && lines*lineHash <= len(f.Lines); lines++ {
		all = append(all, start{lines: string(f.Lines[:lines*lineHash])})
	}
	return all
}

// sharingStart returns the fewest known files among which are all that start with what a fingerprint covers.
func (m *index[K]) sharingStart(print Fingerprint) []K {
	if m.byStart == nil {
		m.byStart = map[start][]K{}
		for _, k := range slices.SortedStableFunc(slices.Values(m.All), func(a, b K) int { return b.Committed().Time.Compare(a.Committed().Time) }) {
			for _, s := range k.Print().starts() {
				m.byStart[s] = append(m.byStart[s], k)
			}
		}
	}
	return m.byStart[slices.MinFunc(print.starts(), func(a, b start) int { return len(m.byStart[a]) - len(m.byStart[b]) })]
}

// seemsPartOf reports whether a small file's hashes cover enough of a known one's records to doubt the rest.
func (c Candidate[K]) seemsPartOf(k K) bool {
	body := historyOf(k).Body
	lines := len(c.Lines) / lineHash
	longest := c.headWithin(StartSize)
	pastHeader := lines >= 2 || longest.level >= 0 && headSizes[longest.level] >= c.Lined+64
	return body > 0 && body <= c.Lined || lines >= denseLines || pastHeader && k == c.Namesake
}

func (c Candidate[K]) compare(k K) (Overlap[K], error) {
	small := c.Length < StartSize
	other, err := c.Reopen(k)
	switch {
	case errors.Is(err, fs.ErrNotExist) && small && c.Lined == c.Length && len(k.Print().Lines) > 0:
		return Overlap[K]{With: k, Size: c.Length, Whole: true}, nil
	case errors.Is(err, fs.ErrNotExist) && (!small || c.seemsPartOf(k)) && c.From < c.Length:
		return Overlap[K]{With: k, Unknown: true}, nil
	case errors.Is(err, fs.ErrNotExist):
		return Overlap[K]{}, nil
	case err != nil:
		return Overlap[K]{}, err
	}
	defer other.Close()
	own, err := c.Open()
	if err != nil {
		return Overlap[K]{}, err
	}
	defer own.Close()
	size, whole, err := commonStart(own, io.LimitReader(other, offsetOf(k)))
	if err != nil || small && !whole {
		return Overlap[K]{}, err
	}
	return Overlap[K]{With: k, Size: size, Whole: whole}, nil
}

// commonStart counts the bytes with which two contents begin alike, and reports whether own has no more.
func commonStart(own, other io.Reader) (size int64, whole bool, _ error) {
	a := bufio.NewReaderSize(own, 64<<10)
	b := bufio.NewReaderSize(other, 64<<10)
	for ; ; size++ {
		x, ownErr := a.ReadByte()
		y, otherErr := b.ReadByte()
		if ownErr == nil && otherErr == nil && x == y {
			continue
		}
		for _, err := range []error{ownErr, otherErr} {
			if err != io.EOF && IsFailureToRead(err) { //nolint:errorlint // only a bare EOF is the end
				return 0, false, err
			}
		}
		return size, ownErr == io.EOF, nil // damage is not the end
	}
}
