package usage

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/weir/weir/internal/store"
)

// LostPart is one whose file in the data folder is damaged or gone.
type LostPart struct {
	store.UsagePart
	Cause error
}

// Lost reads all pages, and looks for all Parquet files of the data folder. Nothing may compact them meanwhile.
func (k *Keeper) Lost(ctx context.Context) (lost []LostPart, _ error) {
	parts, err := k.Store.UsageParts(ctx, store.Place{})
	if err != nil {
		return nil, fmt.Errorf("list the usage: %w", err)
	}
	for _, part := range parts {
		if err := k.check(ctx, part); errors.Is(err, store.ErrLost) {
			lost = append(lost, LostPart{part, err})
		} else if err != nil {
			return nil, err
		}
	}
	return lost, nil
}

func (k *Keeper) check(ctx context.Context, part store.UsagePart) error {
	if part.File.ID == "" {
		_, err := k.Store.UsagePage(ctx, part.Page)
		return err
	}
	if part.File.Connection != "" || filepath.IsAbs(part.File.Path) {
		return nil
	}
	file, _, err := k.open(ctx, part.File)
	if errors.Is(err, store.ErrNotFound) {
		return fmt.Errorf("%s %w", k.localPath(part.File), store.ErrLost)
	} else if err != nil {
		return err
	}
	return file.Close()
}

// GiveUp drops a lost part. Searches say from then on that they are incomplete.
func (k *Keeper) GiveUp(ctx context.Context, part LostPart) error {
	err := changeLapses(ctx, k.Store, func(all map[string]lapse) {
		noted := all[string(part.Scope)]
		noted.Lost += part.Rows
		if part.Committed.After(noted.LostUntil) {
			noted.LostUntil = part.Committed
		}
		all[string(part.Scope)] = noted
	})
	if err != nil {
		return err
	}
	return k.Store.ReplaceUsage(ctx, []store.UsagePart{part.UsagePart}, nil)
}
