package engine

import (
	"errors"
	"slices"

	"github.com/weir/weir/internal/batch/trail"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// question is a claim that goes to the host: where it stands in its call and among its
// siblings, and whether its record has a verdict already, which stays.
type question struct {
	index, nth int
	known      bool
}

// ClaimKeys gives a record that is rated again the verdict that it had. If its key has
// changed, the new one is stored too, or the next copy of the record would pass.
func (s *step) ClaimKeys(claims []agent.KeyClaim) error {
	if s.node.Keys == nil {
		return errors.New("ClaimKeys was called without Config.KeepKeys")
	}
	s.claims, s.questions = s.claims[:0], s.questions[:0]
	for i := range claims {
		claim := &claims[i]
		if claim.Record == nil {
			return errors.New("a claim of a key must name its record")
		}
		nth := s.claimed.next(&claim.Record.Origin)
		match := trail.Unknown
		if s.history != nil {
			claim.Verdict, match = s.history.Verdict(s.node, &claim.Record.Origin, nth, trail.KeyStart(claim.Key[:]))
		}
		switch {
		case match == trail.ByKey:
		case match == trail.ByPlace && claim.Verdict != agent.KeyNew:
			s.noteVerdict(claim, &claim.Record.Origin, nth)
		default:
			s.claims = append(s.claims, *claim)
			s.questions = append(s.questions, question{i, nth, match == trail.ByPlace})
		}
	}
	if s.repeats && len(s.claims) == 0 {
		return nil
	}
	if err := s.pipeline.job.Host.ClaimKeys(s.node.Name, s.node.Keys.Window, s.claims); err != nil {
		return err
	}
	for i, q := range s.questions {
		if !q.known {
			claims[q.index].Verdict = s.claims[i].Verdict
		}
		if _, resent := slices.BinarySearch(s.pipeline.resent, claims[q.index].Record.Origin.Offset); resent {
			claims[q.index].Verdict = agent.KeySeen
		}
		s.noteVerdict(&claims[q.index], &claims[q.index].Record.Origin, q.nth)
	}
	return nil
}

func (s *step) noteVerdict(claim *agent.KeyClaim, origin *udr.Origin, nth int) {
	s.noteDecision(trail.Judged(claim.Verdict), origin, nth, string(claim.Key[:len(trail.KeyStart{})]))
}
