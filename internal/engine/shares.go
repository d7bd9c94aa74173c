package engine

import (
	"maps"
	"slices"
	"strings"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/pkg/udr"
)

// shares divides a batch's balance by the sources of its records. It is nil unless they come from earlier batches.
type shares map[string]*batch.Share

func (all shares) of(source string) *batch.Share {
	if all[source] == nil {
		source = strings.Clone(source)
		all[source] = &batch.Share{Source: source}
	}
	return all[source]
}

// list works out each out, since forwarders that take bytes cannot say whose they are.
func (all shares) list() (sorted []batch.Share) {
	for _, source := range slices.Sorted(maps.Keys(all)) {
		share := *all[source]
		share.Out = share.Unaccounted()
		sorted = append(sorted, share)
	}
	return sorted
}

// booking is the share that an agent is counting for, and what it had counted before.
type booking struct {
	share  *batch.Share
	counts batch.Balance
	totals []udr.Decimal
}

// countFor has what the agent counts from now on go to a source's share.
func (s *step) countFor(source string) {
	all := s.pipeline.shares
	if all == nil || s.booking.share != nil && s.booking.share.Source == source {
		return
	}
	s.endBooking()
	s.booking = booking{all.of(source), s.counts, append(s.booking.totals[:0], s.totals...)}
}

// bookAggregated counts the record at hand for its source.
func (s *step) bookAggregated() {
	if share := s.booking.share; share != nil {
		share.Aggregated++
	}
}

func (s *step) endBooking() {
	share := s.booking.share
	if share == nil {
		return
	}
	s.booking.share = nil
	counted := s.counts.Less(s.booking.counts)
	counted.In = 0
	counted.Resumed = 0
	counted.Out = 0
	counted.Aggregated = 0 // an aggregate counts its records when the batch ends
	share.Add(counted)
	for i, total := range s.totals {
		name := s.totalName(i)
		share.Totals = batch.AddSums(share.Totals, map[string]udr.Decimal{name: total.Sub(s.booking.totals[i])})
	}
}
