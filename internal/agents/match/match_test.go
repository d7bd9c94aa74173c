package match_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/weir/weir/internal/agents/match"
)

func distance(a, b int) int { return max(a-b, b-a) }

// model tries every pair: the nearest first, then the earliest, then those that agree, then by content.
// The IDs must be below 64, whose stored bytes are in their order.
func model(calls []call, within int) (results []outcome) {
	var pairs [][2]call
	for _, a := range calls {
		for _, b := range calls {
			if a.side == 0 && b.side == 1 && a.key == b.key && distance(a.at, b.at) <= within {
				pairs = append(pairs, [2]call{a, b})
			}
		}
	}
	agree := func(p [2]call) bool { return distance(p[0].units, p[1].units) <= 1 }
	rank := func(p [2]call) []int {
		fault := 1
		if agree(p) {
			fault = 0
		}
		return []int{distance(p[0].at, p[1].at), min(p[0].at, p[1].at), fault, p[0].units, p[0].id, p[1].units, p[1].id}
	}
	slices.SortFunc(pairs, func(a, b [2]call) int { return slices.Compare(rank(a), rank(b)) })
	paired := map[call]bool{}
	for _, p := range pairs {
		if !paired[p[0]] && !paired[p[1]] {
			paired[p[0]], paired[p[1]] = true, true
			results = append(results, outcome{[2]int{p[0].id, p[1].id}, agree(p)})
		}
	}
	for _, c := range calls {
		if !paired[c] {
			var alone outcome
			alone.ids[c.side] = c.id
			results = append(results, alone)
		}
	}
	return results
}

func (s *site) expect(want ...outcome) {
	s.Helper()
	byIDs := func(a, b outcome) int { return slices.Compare(a.ids[:], b.ids[:]) }
	slices.SortFunc(s.results, byIDs)
	slices.SortFunc(want, byIDs)
	if !slices.Equal(s.results, want) {
		s.Fatalf("the results are\n%v, not\n%v", s.results, want)
	}
	s.results = nil
}

// eachCase gives a test calls with many ties, and a site whose pages hold only a few.
func eachCase(t *testing.T, test func(s *site, calls []call, within int, random *rand.Rand)) {
	for seed := range uint64(300) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 1))
			within, keys, span := random.IntN(6), 1+random.IntN(3), 1+random.IntN(120)
			var calls []call
			for side := range 2 {
				for id := range random.IntN(63) {
					calls = append(calls, call{side, id + 1, random.IntN(keys), random.IntN(span), random.IntN(6)})
				}
			}
			random.Shuffle(len(calls), func(i, j int) { calls[i], calls[j] = calls[j], calls[i] })
			s := newSite(t, match.FactoryWith(100<<random.IntN(5), 100<<random.IntN(6)), within)
			test(s, calls, within, random)
			if len(s.states) > 0 {
				t.Errorf("%d states remain", len(s.states))
			}
		})
	}
}

func TestAnyOrderWithinTheWaitGivesTheModelsResults(t *testing.T) {
	eachCase(t, func(s *site, calls []call, within int, random *rand.Rand) {
		for file := range slices.Chunk(calls, 1+random.IntN(40)) {
			s.take(file...)
			s.now = s.now.Add(8 * time.Hour)
		}
		s.expect()
		for range 46 {
			s.pass(day)
		}
		s.expect(model(calls, within)...)
	})
}

// Each call comes up to 30 days late, and those of a pair are at most 10 days apart. The first leave long before the last come.
func TestLong_AStreamGivesTheModelsResults(t *testing.T) {
	eachCase(t, func(s *site, calls []call, within int, random *rand.Rand) {
		days := map[int][]call{}
		for _, c := range calls {
			arrival := 2*c.at + random.IntN(30)
			days[arrival] = append(days[arrival], c)
		}
		for today := range 240 + 30 + 46 {
			if days[today] != nil || today%5 == 0 {
				s.take(days[today]...)
			}
			s.now = s.now.Add(day)
		}
		s.expect(model(calls, within)...)
	})
}

func TestARecordIsInOneResultHoweverLateItComes(t *testing.T) {
	eachCase(t, func(s *site, calls []call, _ int, random *rand.Rand) {
		for file := range slices.Chunk(calls, 1+random.IntN(20)) {
			s.take(file...)
			s.pass(time.Duration(random.IntN(40)) * day)
		}
		s.pass(wait)
		seen := map[[2]int]int{}
		for _, result := range s.results {
			seen[[2]int{0, result.ids[0]}]++
			seen[[2]int{1, result.ids[1]}]++
		}
		for _, c := range calls {
			if n := seen[[2]int{c.side, c.id}]; n != 1 {
				s.Errorf("%v is in %d results", c, n)
			}
		}
	})
}

func TestARecordStaysWhileItsNearestMayPreferAnother(t *testing.T) {
	s := newSite(t, match.Factory, 5)
	s.take(call{side: 0, id: 1, at: 0}, call{side: 0, id: 2, at: 100})
	s.pass(40 * day)
	s.take(call{side: 1, id: 1, at: 3})
	s.pass(5*day - time.Second)
	s.expect()
	s.pass(time.Second)
	s.expect(outcome{ids: [2]int{2, 0}})

	s.take(call{side: 0, id: 3, at: 4}, call{side: 1, id: 2, at: 100})
	s.pass(wait - time.Second)
	s.expect()
	s.pass(time.Second)
	s.expect(outcome{[2]int{3, 1}, true}, outcome{ids: [2]int{1, 0}}, outcome{ids: [2]int{0, 2}})
}

func TestAGreatTieTakesOneRecordAfterAnother(t *testing.T) {
	const count = 20_000
	s := newSite(t, match.Factory, count)
	var calls []call
	for i := range count {
		calls = append(calls, call{side: 0, id: i + 1, units: i % 600}, call{side: 1, id: i + 1, at: i, units: i % 500})
	}
	s.take(calls...)
	s.pass(wait)
	if len(s.results) != count || s.waiting() > 0 {
		t.Errorf("there are %d results, and %d records wait", len(s.results), s.waiting())
	}
}

// Half the calls have one key, and the other side is 20 days behind. Nothing may be read or written again for each day that it waits.
func TestLong_TheCostOfARecordDoesNotGrowWithWhatWaits(t *testing.T) {
	const days, daily, bytesPerRecord = 150, 800, 40
	s := newSite(t, match.FactoryWith(2<<10, 16<<10), 5)
	for today := range days + 20 {
		var calls []call
		for side, of := range []int{today, today - 20} {
			for i := 0; i < daily && of >= 0 && of < days; i++ {
				id := of*daily + i + 1
				calls = append(calls, call{side: side, id: id, key: id % 2 * id, at: id*100 + side})
			}
		}
		s.take(calls...)
		s.now = s.now.Add(day)
	}
	if most := (45 + 25 + 2) * daily * 2; s.waiting() > most {
		t.Errorf("%d records still wait", s.waiting())
	}
	s.pass(wait)
	wrong := slices.IndexFunc(s.results, func(r outcome) bool { return r.ids[0] != r.ids[1] })
	if len(s.results) != days*daily || wrong >= 0 {
		t.Errorf("there are %d results, of which number %d is wrong", len(s.results), wrong)
	}
	if times := s.traffic / (2 * days * daily * bytesPerRecord); times > 12 {
		t.Errorf("each record was read or written %d times", times)
	}
}

func TestATrickleLeavesFewPages(t *testing.T) {
	s := newSite(t, match.Factory, 5)
	for i := range 2000 {
		s.now = s.now.Add(time.Second)
		s.take(call{side: i % 2, id: i + 1, at: i})
	}
	if len(s.states) > 12 || s.waiting() != 2000 {
		t.Errorf("%d states hold %d records", len(s.states), s.waiting())
	}
}
