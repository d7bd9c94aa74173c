package stream

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/weir/weir/pkg/agent"
)

// state is the stored form of [agent.Position.State].
type state struct {
	Line   int64  `json:"line"`
	Digest []byte `json:"digest"`
	Resume []byte `json:"resume,omitempty"`
	History
}

// Position returns the place that the stream has reached, holding the decoder's resume state.
func (s *Stream) Position(resume []byte) agent.Position {
	s.Flush()
	return s.position(resume, s.History.at(s.start, s.offset))
}

func (s *Stream) position(resume []byte, history History) agent.Position {
	// Neither a digest nor a state can fail to marshal.
	digest, _ := s.digest.MarshalBinary()
	encoded, _ := json.Marshal(state{s.Line(), digest, resume, history})
	return agent.Position{Offset: s.offset, Checksum: s.digest.Sum64(), State: encoded}
}

// Resume returns a stream over rest, the content of a source after from, and the
// decoder's resume state at that point.
func Resume(rest io.Reader, from agent.Position, growing bool) (*Stream, []byte, error) {
	s := At(rest, from.Offset, 1)
	s.growing = growing
	if from.State == nil {
		return s, nil, nil
	}
	var stored state
	err := json.Unmarshal(from.State, &stored)
	if err == nil {
		err = s.digest.UnmarshalBinary(stored.Digest)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("the stored position is damaged: %w", err)
	}
	s.line, s.History = stored.Line, stored.History
	return s, stored.Resume, nil
}

// After returns the offset and the checksum at the end of rest, the content of a source after from.
func After(from agent.Position, rest io.Reader) (agent.Position, error) {
	s, _, err := Resume(nil, from, false)
	if err != nil {
		return from, err
	}
	read, err := io.Copy(&s.digest, rest)
	return agent.Position{Offset: from.Offset + read, Checksum: s.digest.Sum64()}, err
}
