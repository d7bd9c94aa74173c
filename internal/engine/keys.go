package engine

import (
	"errors"

	"github.com/weir/weir/pkg/agent"
)

// place is where a claim stands in its call, and among those of its origin.
type place struct{ index, nth int }

// ClaimKeys gives a record that is rated again the verdict that it had.
func (s *step) ClaimKeys(claims []agent.KeyClaim) error {
	if s.node.keys == nil {
		return errors.New("ClaimKeys was called without Config.KeepKeys")
	}
	s.claims, s.places = s.claims[:0], s.places[:0]
	for i := range claims {
		if claims[i].Record == nil {
			return errors.New("a claim of a key must name its record")
		}
		origin := &claims[i].Record.Origin
		nth := s.claimed.next(origin)
		if verdict, known := s.past.Verdict(origin, nth); known {
			claims[i].Verdict = verdict
		} else {
			s.claims, s.places = append(s.claims, claims[i]), append(s.places, place{i, nth})
		}
	}
	if s.repeats && len(s.claims) == 0 {
		return nil
	}
	if err := s.pipeline.job.Host.ClaimKeys(s.node.Name, s.node.keys.window, s.claims); err != nil {
		return err
	}
	for i, at := range s.places {
		claims[at.index].Verdict = s.claims[i].Verdict
		s.noteVerdict(&s.claims[i], at.nth)
	}
	return nil
}
