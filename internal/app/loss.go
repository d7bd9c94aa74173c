package app

import (
	"context"
	"errors"
	"fmt"
	"strings"

	ledgersqlite "github.com/weir/weir/internal/ledger/sqlite"
	"github.com/weir/weir/internal/run/journal"
	keys "github.com/weir/weir/internal/state/dedupe/sqlite"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/store/sqlstore"
	"github.com/weir/weir/internal/usage"
)

// losses is what a data folder's ledger and store name, but its files no longer hold.
type losses struct {
	keys   []keys.LostPack
	trails []sqlstore.LostTrail
	usage  []usage.LostPart
}

func (d *drivers) findLosses(ctx context.Context) (l losses, _ error) {
	var keysErr, trailsErr, usageErr error
	l.keys, keysErr = d.ledger.(*ledgersqlite.Ledger).DuplicateKeys().Lost(ctx)
	l.trails, trailsErr = d.store.(*sqlstore.Store).LostTrails(ctx)
	l.usage, usageErr = (&usage.Keeper{Store: d.store, Data: d.dir}).Lost(ctx)
	if err := errors.Join(keysErr, trailsErr, usageErr); err != nil {
		return losses{}, fmt.Errorf("check the data folder's files: %w", err)
	}
	return l, nil
}

// first names one of them with its remedy, or is nil if there is none.
func (l losses) first() error {
	switch {
	case l.keys != nil:
		return fmt.Errorf("%s; %s", l.keys[0], keys.Remedy)
	case l.trails != nil:
		return l.trails[0].Cause
	case l.usage != nil:
		return l.usage[0].Cause
	}
	return nil
}

// String says what it means to go on without them.
func (l losses) String() string {
	var lines []string
	if l.keys != nil {
		lines = append(lines, "Some duplicate keys are lost. A record that may be among them goes to ECS as TOO_OLD: one that is no newer, and any with no time until their window has passed.")
	}
	if l.trails != nil {
		lines = append(lines, fmt.Sprintf("The trails of %d batches are lost, so those cannot be traced or rated again.", len(l.trails)))
	}
	if l.usage != nil {
		lines = append(lines, "Some of the usage is lost, so weir find says that it is incomplete.")
	}
	return strings.Join(lines, "\n")
}

// AcceptLostFiles lets a data folder go on without its files that are damaged or gone, and returns what that means.
func AcceptLostFiles(ctx context.Context, data string) (consequences string, err error) {
	if err := RequireData(data); err != nil {
		return "", err
	}
	d, err := openFolder(ctx, data)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, d.Close()) }()
	lost, err := d.findLosses(ctx)
	if err != nil {
		return "", err
	}
	if lost.first() == nil {
		return "", errors.New("the data folder has all its files, so nothing is lost")
	}
	if err := journal.Change(ctx, d.store, journal.About{}, "accepted the loss of files. %s", strings.ReplaceAll(lost.String(), "\n", " ")); err != nil {
		return "", err
	}
	return lost.String(), d.giveUp(ctx, lost)
}

func (d *drivers) giveUp(ctx context.Context, lost losses) error {
	err := d.ledger.(*ledgersqlite.Ledger).DuplicateKeys().GiveUp(ctx, lost.keys)
	for _, trail := range lost.trails {
		err = errors.Join(err, d.store.CutTrail(ctx, store.PageID{Attempt: trail.Attempt}))
	}
	keeper := usage.Keeper{Store: d.store, Data: d.dir}
	for _, part := range lost.usage {
		err = errors.Join(err, keeper.GiveUp(ctx, part))
	}
	return err
}
