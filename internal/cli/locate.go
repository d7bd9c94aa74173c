package cli

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/weir/weir/internal/run/owner"
	"github.com/weir/weir/internal/store"
	storesqlite "github.com/weir/weir/internal/store/sqlite"
	"github.com/weir/weir/internal/workflow"
)

// findData has a command that names no data folder use the one that its workflow has had.
func (t *target) findData(ctx context.Context, dir, name string, flows []owner.Flow) error {
	if t.command.Flags().Changed("data") {
		return nil
	}
	dir, err := filepath.Abs(workflow.FolderOf(dir))
	if err != nil {
		return err
	}
	found, err := listedData(ctx, dir, flows)
	if err == nil && found == "" {
		found = searchData(ctx, dir, name)
	}
	// In another workflow's folder, a new data folder would hide that one's from the commands that follow.
	if here, _ := os.Getwd(); err == nil && found == "" && !owner.SamePlace(here, dir) && t.lacksOwnData(ctx) {
		return t.findData(ctx, ".", "", nil)
	}
	if here, _ := filepath.Abs(t.data); found != "" && !owner.SamePlace(found, here) { // the shell's folder has been found above
		t.data, t.found = nearby(found), true
	}
	return err
}

// listedData returns the data folder of the likeliest owner that a file lists, or "".
func listedData(ctx context.Context, dir string, flows []owner.Flow) (string, error) {
	own, err := owner.Read(dir)
	if err != nil {
		return "", err
	}
	listed, err := owner.Nearby(dir, flows)
	hasMoved := func(o owner.Owner) bool {
		return isGone(o.Dir) && slices.ContainsFunc(own, func(other owner.Owner) bool { return other.Dir == o.Dir })
	}
	listed = slices.DeleteFunc(listed, func(o owner.Owner) bool {
		return o.Data == "" || !owner.SamePlace(o.Dir, dir) && !hasMoved(o) || !holdsLedger(ctx, o)
	})
	for _, likely := range []func(owner.Owner) bool{
		func(o owner.Owner) bool { return slices.ContainsFunc(flows, o.Has) },
		func(o owner.Owner) bool { return slices.ContainsFunc(flows, o.DeliversAs) },
		// One that was named for other output may have been a test.
		func(o owner.Owner) bool { return !o.Named },
		func(o owner.Owner) bool { return len(listed) == 1 && (flows == nil || hasMoved(o)) },
	} {
		if i := slices.IndexFunc(listed, likely); i >= 0 {
			return listed[i].Data, nil
		}
	}
	return "", err
}

// searchData looks for a data folder that has run the workflow, where a shell is likely to have been.
func searchData(ctx context.Context, dir, name string) string {
	here, _ := os.Getwd()       // or else nothing is found there
	home, _ := os.UserHomeDir() // likewise
	for _, place := range slices.Concat([]string{here}, upFrom(dir), upFrom(here), []string{home}) {
		data := filepath.Join(place, defaultDataDir)
		if place == "" || requireData(data) != nil {
			continue
		}
		ranIt := func(r store.Run) bool {
			movedTogether := r.Scope.Workflow() == name && isGone(r.Dir) && slices.Contains(upFrom(dir), place)
			return owner.SamePlace(r.Dir, dir) || movedTogether
		}
		if slices.ContainsFunc(latestRuns(ctx, data), ranIt) {
			return data
		}
	}
	return ""
}

// latestRuns returns none for a data folder that cannot be read, which is reported if it is used.
func latestRuns(ctx context.Context, data string) []store.Run {
	kept, err := storesqlite.Open(ctx, filepath.Join(data, storeFile))
	if err != nil {
		return nil
	}
	defer kept.Close()
	latest, _ := kept.LatestRuns(ctx)
	return latest
}

// upFrom returns a folder and all above it.
func upFrom(dir string) []string {
	if parent := filepath.Dir(dir); parent != dir {
		return append([]string{dir}, upFrom(parent)...)
	}
	return []string{dir}
}

func isGone(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// holdsLedger reports whether an owner's data folder still has its ledger. One that cannot be opened may.
func holdsLedger(ctx context.Context, o owner.Owner) bool {
	if isGone(filepath.Join(o.Data, ledgerFile)) || isGone(filepath.Join(o.Data, storeFile)) {
		return false
	}
	d, err := readFolder(ctx, o.Data)
	if err != nil {
		return true
	}
	defer d.Close()
	identity, err := d.ledger.Identity(ctx)
	return err != nil || identity.ID == o.Ledger
}

// requireData refuses a data folder in which nothing has run. In a workflow's folder, it finds that one's.
func (t *target) requireData(ctx context.Context) error {
	if t.lacksOwnData(ctx) {
		if err := t.findData(ctx, ".", "", nil); err != nil {
			return err
		}
	}
	return requireData(t.data)
}

// lacksOwnData reports whether the shell is in a workflow's folder, and nothing has run with the data folder there.
func (t *target) lacksOwnData(ctx context.Context) bool {
	// A refused run leaves a data folder with no runs.
	return !isGone(workflow.FileName) && (requireData(t.data) != nil || len(latestRuns(ctx, t.data)) == 0)
}
