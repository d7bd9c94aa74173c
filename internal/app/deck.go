package app

import (
	"context"
	"errors"

	"github.com/weir/weir/internal/deck"
)

// DeckCost prices a notice on the traffic of a data folder. It takes no lock, so a weir may be working there.
func (a *App) DeckCost(ctx context.Context, dir string, traffic deck.Traffic, report *deck.Report) (*deck.Cost, error) {
	if err := RequireData(dir); err != nil {
		return nil, err
	}
	d, err := readFolder(ctx, dir)
	if err != nil {
		return nil, err
	}
	cost, err := traffic.Cost(ctx, a.newServices(d, nil, 0).cache, report)
	return cost, errors.Join(err, d.Close())
}
