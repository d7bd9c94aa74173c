package owner

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

	"github.com/weir/weir/internal/infra/durable"
)

// FileName is that of the list of owners in a folder.
const FileName = ".weir-owners"

// Read returns the owners that are listed in a folder.
func Read(dir string) (owners []Owner, _ error) {
	path := filepath.Join(dir, FileName)
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, nil //nolint:nilerr // where it cannot be read, it has not been written either
	}
	if err := json.Unmarshal(text, &owners); err != nil {
		return nil, fmt.Errorf("%s is damaged: %w; remove it, and make sure that this is the right data folder", path, err)
	}
	return owners, nil
}

// folders returns the local ones of some flows: all, or only those that they change.
func folders(flows []Flow, changedOnly bool) (all []string) {
	for _, flow := range flows {
		if flow.From.Removes || !changedOnly {
			all = append(all, flow.From.Place)
		}
		all = append(all, flow.To.Place)
	}
	all = slices.DeleteFunc(all, func(place string) bool { return !filepath.IsAbs(place) })
	for i, dir := range all {
		all[i] = durable.Outermost(dir, all)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// around returns the folders that may list the owners of a workflow's flows.
func around(dir string, flows []Flow) []string {
	dirs := []string{dir}
	for _, folder := range folders(flows, false) {
		dirs = append(dirs, filepath.Dir(folder), folder)
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

// Nearby returns the owners that are listed in a workflow's folder, and at those of its flows.
func Nearby(dir string, flows []Flow) (all []Owner, _ error) {
	for _, dir := range around(dir, flows) {
		owners, err := Read(dir)
		if err != nil {
			return nil, err
		}
		all = append(all, owners...)
	}
	return all, nil
}

// Post lists an owner in its workflow's folder, and beside the folders that some of its flows change,
// where no consumer sweeps. revise returns what is to be left of each other owner there. A folder
// that cannot be written to is passed over, since a workflow's may well be read-only.
func Post(o Owner, flows []Flow, revise func(Owner) Owner) {
	_ = post(o.Dir, o, revise)
	for _, folder := range folders(flows, true) {
		parent := filepath.Dir(folder)
		if o.Data != "" { // a cluster's control may not see the folder at all
			_ = durable.MakeDir(parent)
		}
		if parent != o.Dir && (isMounted(folder) || post(parent, o, revise) != nil) {
			_ = post(folder, o, revise)
		}
	}
}

// Update brings an owner up to date in the files that list it.
func Update(o Owner) {
	isSame := func(other Owner) bool {
		return other.Ledger == o.Ledger && other.Scope == o.Scope && (SamePlace(other.Data, o.Data) || isGone(other.Data))
	}
	for _, dir := range around(o.Dir, o.Flows) {
		if listed, _ := Read(dir); slices.ContainsFunc(listed, isSame) { // a damaged one is reported at the next start
			_ = post(dir, o, func(other Owner) Owner {
				if isSame(other) {
					return Owner{}
				}
				return other
			})
		}
	}
}

func post(dir string, o Owner, revise func(Owner) Owner) error {
	lock := flock.New(dir, flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	if err := lock.Lock(); errors.Is(err, fs.ErrNotExist) { // not every file system can lock a folder
		return err
	}
	listed, err := Read(dir)
	if err != nil {
		return err
	}
	owners := []Owner{o}
	for _, other := range listed {
		other = revise(other)
		if len(other.Flows) > 0 {
			owners = append(owners, other)
		}
	}
	text, _ := json.MarshalIndent(owners, "", "  ") // it holds only numbers and text
	path := filepath.Join(dir, FileName)
	if before, _ := os.ReadFile(path); bytes.Equal(before, text) {
		return nil
	}
	return durable.WriteFile(path, bytes.NewReader(text))
}
