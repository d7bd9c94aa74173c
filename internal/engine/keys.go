package engine

import (
	"errors"
	"slices"

	"github.com/weir/weir/internal/batch/trail"
	"github.com/weir/weir/pkg/agent"
)

// question is a claim that goes to the host: where it stands in its call and among its
// siblings, and whether its record has a verdict already, which stays.
type question struct {
	index, nth int
	settled    bool
}

// ClaimKeys gives a record that is rated again the verdict that it had. If its key has
// changed, the new one is stored too, or the next copy of the record would pass.
func (s *step) ClaimKeys(claims []agent.KeyClaim) error {
	if s.node.keys == nil {
		return errors.New("ClaimKeys was called without Config.KeepKeys")
	}
	s.claims, s.questions = s.claims[:0], s.questions[:0]
	for i := range claims {
		claim := &claims[i]
		if claim.Record == nil {
			return errors.New("a claim of a key must name its record")
		}
		nth := s.claimed.next(&claim.Record.Origin)
		verdict, match := s.past.Verdict(&claim.Record.Origin, nth, trail.KeyStart(claim.Key[:]))
		claim.Verdict = verdict
		switch {
		case match == trail.ByKey:
		case match == trail.ByPlace && claim.Verdict != agent.KeyNew:
			s.noteVerdict(claim, nth)
		default:
			s.claims = append(s.claims, *claim)
			s.questions = append(s.questions, question{i, nth, match == trail.ByPlace})
		}
	}
	if s.repeats && len(s.claims) == 0 {
		return nil
	}
	if err := s.pipeline.job.Host.ClaimKeys(s.node.Name, s.node.keys.window, s.claims); err != nil {
		return err
	}
	for i, q := range s.questions {
		if !q.settled {
			claims[q.index].Verdict = s.claims[i].Verdict
		}
		if _, resent := slices.BinarySearch(s.pipeline.resent, claims[q.index].Record.Origin.Offset); resent {
			claims[q.index].Verdict = agent.KeySeen
		}
		s.noteVerdict(&claims[q.index], q.nth)
	}
	return nil
}

func (s *step) noteVerdict(claim *agent.KeyClaim, nth int) {
	s.noteDecision(trail.Judged(claim.Verdict), &claim.Record.Origin, nth, string(claim.Key[:len(trail.KeyStart{})]))
}
