package batch

import (
	"slices"
	"strings"

	"github.com/weir/weir/pkg/udr"
)

// Share is one source's part of the balance of a batch that takes up what others have left: a replay,
// deferred records or a rolling file.
type Share struct {
	Source string `json:"source"`
	// Replayed counts its entries of ECS, each of which an earlier batch has counted as an error.
	Replayed int64 `json:"replayed,omitempty"`
	Balance
	Totals map[string]udr.Decimal `json:"totals,omitempty"`
}

// Refuse counts a record of a source as an error that a forwarder had taken, but its receiver has not.
func (s *Sheet) Refuse(forwarder, source string) {
	refused := Balance{Out: -1, Errors: 1}
	s.Total.Add(refused)
	s.Agents = slices.Clone(s.Agents)
	for i := range s.Agents {
		if s.Agents[i].Agent == forwarder {
			s.Agents[i].Add(refused)
		}
	}
	i, found := slices.BinarySearchFunc(s.Shares, source, func(share Share, source string) int { return strings.Compare(share.Source, source) })
	if found {
		s.Shares = slices.Clone(s.Shares)
		s.Shares[i].Add(refused)
	}
}
