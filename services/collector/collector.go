// Package collector is the service that asks a workflow's collecting agents for
// sources, and sees each through to its disposal. It reads no record.
package collector

import (
	"context"
	"errors"
	"fmt"

	"github.com/weir/weir/internal/bus"
	"github.com/weir/weir/internal/courier"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/store"
)

// Service collects for any run.
type Service struct {
	Ledger ledger.Ledger
	Bus    bus.Bus
	// InFlight is the most sources that one collector has with the processors.
	InFlight int
	// KeepSources leaves every source as it is, whatever its collector would do.
	KeepSources bool
	// Found is told the size of the sources that each scan finds.
	Found func(bytes int64)
}

// Collection is the collecting of one run.
type Collection struct {
	*Service
	run *run.Run
	// said keeps each scan from repeating the last one's events.
	said map[string]bool
}

// Begin returns the collection of a run.
func (s *Service) Begin(r *run.Run) *Collection { return &Collection{s, r, map[string]bool{}} }

// Collect takes what is there now. If patient, it also waits for what is there to
// settle. It returns each collector's reason, in case it found nothing.
func (c *Collection) Collect(ctx context.Context, patient bool) (idle []string, err error) {
	for _, agent := range c.run.Plan.Collectors() {
		p := &pass{Collection: c, agent: agent, courier: courier.Courier{
			Ledger: c.Ledger, Bus: c.Bus,
			Origin: courier.Origin{
				Open: agent.Open,
				Dispose: func(ctx context.Context, batch ledger.Batch) error {
					if c.KeepSources {
						return nil
					}
					return agent.Dispose(ctx, batch.Source)
				},
			},
		}}
		if err := p.collect(ctx, patient); err != nil {
			return nil, err
		}
		if p.scanErr != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", agent.Name, p.scanErr))
		}
		if p.idle != "" {
			idle = append(idle, p.idle)
		}
	}
	return idle, err
}

func (c *Collection) say(ctx context.Context, level store.Level, agent, message string) error {
	if c.said[message] {
		return nil
	}
	c.said[message] = true
	return c.run.Announce(ctx, c.Bus, level, agent, message)
}
