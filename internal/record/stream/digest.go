package stream

import (
	"github.com/cespare/xxhash/v2"

	"github.com/weir/weir/pkg/agent"
)

// FixDigest returns a position with the digest of the bytes before it. Its own holds the last of
// those bytes, so after an erasure it may no longer fit its checksum.
func FixDigest(p agent.Position, digest *xxhash.Digest) agent.Position {
	s, resume, err := Resume(nil, p, false)
	if err != nil || p.State == nil || s.digest.Sum64() == p.Checksum { // whoever reads on from it reports damage
		return p
	}
	s.digest = *digest
	return s.position(resume, s.History)
}

// WithDigest returns a position as it is in a source that has the same records before it, but in other bytes.
func WithDigest(p agent.Position, digest *xxhash.Digest) agent.Position {
	p.Checksum = digest.Sum64()
	return FixDigest(p, digest)
}
