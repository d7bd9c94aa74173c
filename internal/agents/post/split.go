package post

import "slices"

// The most and the fewest records of a refused request that are tried alone, to learn whether the receiver takes any.
const (
	maxProbes = 16
	minProbes = 2
)

// item is a record as it stands in a request.
type item struct {
	number int64
	id     string
	text   []byte
}

// splitter narrows a refusal down to the records that it is meant for.
type splitter struct {
	// post sends one request, and returns the receiver's reason if that refuses it.
	post   func([]item) (refusal string, err error)
	refuse func(number int64, reason string)
	// probes falls with each request of which nothing is taken, so that a receiver which refuses all gets few more.
	probes int
}

func (s *splitter) send(items []item) error {
	if len(items) == 0 {
		return nil
	}
	refusal, err := s.post(items)
	switch {
	case err != nil:
		return err
	case refusal == "":
		s.probes = maxProbes
		return nil
	case len(items) == 1:
		s.refuse(items[0].number, refusal)
		return nil
	}
	rest, takesSome, err := s.probe(items)
	if err != nil {
		return err
	}
	if takesSome {
		s.probes = maxProbes
		return s.bisect(rest)
	}
	s.probes = max(s.probes/2, minProbes)
	for _, untried := range rest {
		s.refuse(untried.number, "not sent alone, since all that were had been refused; with others, "+refusal)
	}
	return nil
}

// probe sends records alone until one is taken, and returns those that it has not sent. They
// are spread over the request, since those of one customer often stand together.
func (s *splitter) probe(items []item) (rest []item, takesSome bool, _ error) {
	rest = slices.Clone(items)
	probes := min(s.probes, len(items))
	for sent := range probes {
		i := sent*(len(items)-1)/(probes-1) - sent
		alone := rest[i]
		rest = slices.Delete(rest, i, i+1)
		refusal, err := s.post([]item{alone})
		if err != nil || refusal == "" {
			return rest, true, err
		}
		s.refuse(alone.number, refusal)
	}
	return rest, false, nil
}

// bisect sends each half, and halves again what is refused.
func (s *splitter) bisect(items []item) error {
	for half := range slices.Chunk(items, max((len(items)+1)/2, 1)) {
		refusal, err := s.post(half)
		if refusal != "" && len(half) == 1 {
			s.refuse(half[0].number, refusal)
		} else if refusal != "" {
			err = s.bisect(half)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
