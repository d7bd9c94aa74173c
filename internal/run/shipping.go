package run

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/bus"
	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/ledger/ship"
	"github.com/weir/weir/internal/run/status"
)

// Shipper returns one that takes the sources of an origin to the run's processors.
func (r *Run) Shipper(ldg ledger.Claims, origin ship.Origin) ship.Shipper {
	return ship.Shipper{Ledger: ldg, ECS: r.cache.Bus.ECS, Run: r, Origin: origin}
}

// Stamp implements [ship.Run].
func (r *Run) Stamp(part batch.Part) batch.Part {
	part.Scope = r.Scope
	part.Run = r.ID
	part.Restarts = r.Restarts
	part.By = r.cache.Name
	part.At = time.Now().UTC()
	part.Tables = r.CurrentTables()
	return part
}

// Processors implements [ship.Run]. Any will do, unless the run is pinned to hosts.
func (r *Run) Processors(ctx context.Context, txnID int64) (bus.Shipments, error) {
	if len(r.Hosts) == 0 || !r.Served {
		return r.cache.Bus.Batches, nil
	}
	live, err := status.Live(ctx, r.cache.Status)
	if err != nil {
		return nil, err
	}
	able := status.Able(live, "processor", r.Hosts)
	if len(able) == 0 {
		return nil, retry.Transient(fmt.Errorf("no processor is running on %s", strings.Join(r.Hosts, " or ")))
	}
	return r.cache.Bus.Batches.For(able[txnID%int64(len(able))].Name), nil
}

// Inherits reports whether r is to finish what a run of its workflow has left.
func (r *Run) Inherits(ctx context.Context, id int64) (bool, error) {
	if id == r.ID || id == 0 || !r.Served && id < r.ID { // a run that is not served has locked the earlier ones out
		return true, nil
	}
	other, err := r.cache.Store.Run(ctx, id)
	return err == nil && !other.Ended.IsZero(), err
}
