package pickup

import (
	"bytes"
	"cmp"
	"io"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/weir/weir/internal/record/compression"
	"github.com/weir/weir/internal/record/stream"
	"github.com/weir/weir/pkg/agent"
)

// commonMarker stands for any other. It ends a line, so that a fingerprint's lines end with records.
// The hashes of it are stored, so it never changes.
const commonMarker = "weir sync mark.\n"

// Export is what shows that two Avro files hold the same records. Their contents still differ, since
// each record is followed by a sync marker, which a writer draws at random for each file.
type Export struct {
	Marker []byte `json:"marker"`
	// Common is the fingerprint of the content with commonMarker in its place.
	Common Fingerprint `json:"common"`
}

// TakeAll is [Take] with the [Export] of content that was unwrapped from Avro.
func TakeAll(method string, content io.Reader) (Fingerprint, error) {
	if !compression.IsAvro(method) {
		return Take(content)
	}
	var start bytes.Buffer
	f, err := Take(io.TeeReader(content, &start))
	if err != nil {
		return f, err
	}
	content, marker := compression.WithMarker(io.MultiReader(&start, content), commonMarker)
	common, err := Take(content)
	if common.Length > 0 {
		common.Ends = nil // a cut within a record is damage to such a file
		f.Export = &Export{Marker: []byte(marker()), Common: common}
	}
	return f, err
}

func withMarker(open Opener, marker string) Opener {
	return func() (io.ReadCloser, error) {
		own, err := open()
		if err != nil {
			return nil, err
		}
		content, _ := compression.WithMarker(own, marker)
		return ReadCloser{Reader: content, Closer: own}, nil
	}
}

// exported is a known file that goes by its [Export].
type exported[K Known] struct{ known K }

func (e exported[K]) Committed() *agent.Mark { return e.known.Committed() }
func (e exported[K]) Print() Fingerprint     { return e.known.Print().Export.Common }

// Memory finds the known files that a file could be.
type Memory[K Known] struct {
	index[K]
	exports index[exported[K]]
}

// Add adds a file. One that was never fingerprinted is found only by its name.
func (m *Memory[K]) Add(k K) {
	m.add(k)
	if k.Print().Export != nil {
		m.exports.add(exported[K]{k})
	}
}

// Match finds the known files that a file starts with. related reports whether one has its name or its
// inode, and named holds those that it is to be compared with in any case.
func (m *Memory[K]) Match(print Fingerprint, open Opener, related func(K) bool, named ...K) (Match[K], error) {
	content, err := open()
	if err != nil {
		return Match[K]{}, err
	}
	match, err := m.match(print, content, related, named...)
	_ = content.Close() // it was only read
	if err != nil || print.Export == nil || len(match.Starts) > 0 && match.Repeats == match.Starts[0] {
		return match, err
	}
	earlier, err := m.earlierExports(print.Export, open)
	if err != nil {
		return match, err
	}
	for _, k := range earlier {
		if len(match.Starts) > 0 && offsetOf(match.Starts[0]) >= offsetOf(k) {
			break
		}
		if err := match.addExport(k, open); err != nil {
			return match, err
		}
	}
	return match, nil
}

// earlierExports returns the longest known files that have another marker, and whose start a file has.
func (m *Memory[K]) earlierExports(own *Export, open Opener) (found []K, _ error) {
	content, err := withMarker(open, commonMarker)()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	err = withStart(content, func(start []byte) {
		for _, h := range own.Common.heads() {
			for _, e := range m.exports.byHead[h] {
				other := e.known.Print().Export
				if other.Common.isStartOf(start) && !bytes.Equal(other.Marker, own.Marker) && m.isTelling(e.known) {
					found = append(found, e.known)
				}
			}
		}
	})
	slices.SortStableFunc(found, func(a, b K) int { return cmp.Compare(offsetOf(b), offsetOf(a)) })
	return found[:min(len(found), maxCompared)], err
}

func (f Fingerprint) isStartOf(content []byte) bool {
	return f.Length <= int64(len(content)) && xxhash.Sum64(content[:f.Length]) == f.Start
}

// addExport puts k first if the file, given k's marker, starts with what k has committed.
func (m *Match[K]) addExport(k K, open Opener) error {
	end := k.Committed().Position
	alike, ends, err := digestOf(withMarker(open, string(k.Print().Export.Marker)), end.Offset)
	if err != nil || alike.Sum64() != end.Checksum {
		return err
	}
	if m.digest, _, err = digestOf(open, end.Offset); err != nil {
		return err
	}
	m.Starts = slices.Insert(m.Starts, 0, k)
	if ends {
		m.Repeats = k
	}
	return nil
}

// digestOf hashes a content up to an offset, and reports whether it has no more.
func digestOf(open Opener, offset int64) (_ *xxhash.Digest, ends bool, _ error) {
	content, err := open()
	if err != nil {
		return nil, false, err
	}
	defer content.Close()
	digest := xxhash.New()
	if _, err = io.CopyN(digest, content, offset); err == nil {
		_, err = io.ReadFull(content, make([]byte, 1))
	}
	ends = err == io.EOF //nolint:errorlint // only a bare EOF is the end
	if !ends && IsFailureToRead(err) {
		return nil, false, err
	}
	return digest, ends, nil
}

// Own returns the position of a known file that it starts with, with the checksum of the file's own bytes.
func (m Match[K]) Own(p agent.Position) agent.Position {
	if m.digest == nil || p.Offset != offsetOf(m.Starts[0]) {
		return p
	}
	return stream.WithDigest(p, m.digest)
}

// Overlap finds that of a file. Files often share a few lines, so less than [StartSize] counts only if it is the whole file.
func (m *Memory[K]) Overlap(c Candidate[K]) (Overlap[K], error) {
	best, err := m.overlap(c)
	if err != nil || c.Export == nil || best.Whole {
		return best, err
	}
	found, err := m.exports.overlap(Candidate[exported[K]]{
		Fingerprint: c.Export.Common, Open: withMarker(c.Open, commonMarker), From: c.From,
		Reopen: func(e exported[K]) (io.ReadCloser, error) {
			return withMarker(func() (io.ReadCloser, error) { return c.Reopen(e.known) }, commonMarker)()
		},
	})
	if found.Whole || !best.Unknown && (found.Unknown || found.Size > best.Size) {
		best = Overlap[K]{With: found.With.known, Size: found.Size, Unknown: found.Unknown, Whole: found.Whole}
	}
	return best, err
}

// NewOffer returns one that [Queue] knows for the twin of another export of its records.
func NewOffer(source agent.Source, print Fingerprint, open Opener) *Offer {
	if print.Export != nil {
		return &Offer{source, print.Export.Common, withMarker(open, commonMarker)}
	}
	return &Offer{source, print, open}
}
