package usage

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/store"
)

// losses counts, by scope, the rows that have been given up.
const losses = store.Catalog[loss]("usage-losses")

type loss struct {
	Rows int `json:"rows"`
	// Until is the latest commit among them.
	Until time.Time `json:"until"`
}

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
	err := changeLosses(ctx, k.Store, func(all map[string]loss) {
		all[string(part.Scope)] = all[string(part.Scope)].with(loss{part.Rows, part.Committed})
	})
	if err != nil {
		return err
	}
	return k.Store.ReplaceUsage(ctx, []store.UsagePart{part.UsagePart}, nil)
}

func (l loss) with(other loss) loss {
	if other.Until.After(l.Until) {
		l.Until = other.Until
	}
	l.Rows += other.Rows
	return l
}

func changeLosses(ctx context.Context, in store.Documents, change func(map[string]loss)) error {
	err := losses.Change(ctx, in, func(all map[string]loss) error {
		change(all)
		return nil
	})
	if err != nil {
		return fmt.Errorf("note which usage is lost: %w", err)
	}
	return nil
}

// findLosses notes those that a search would have met.
func (k *Keeper) findLosses(ctx context.Context, s *search) error {
	all, err := losses.Read(ctx, k.Store)
	if err != nil {
		return fmt.Errorf("read which usage is lost: %w", err)
	}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		scope, l := batch.Scope(name), all[name]
		if s.covers(scope) && !k.isPast(s, l.Until) {
			s.incomplete = append(s.incomplete, fmt.Sprintf("%s has lost its copy of %d records, which were delivered up to %s",
				nameOf(scope), l.Rows, l.Until.UTC().Format(time.RFC3339)))
		}
	}
	return nil
}
