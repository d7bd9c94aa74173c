package owner

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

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

// isMounted reports whether a folder lies on another file system than its parent.
func isMounted(dir string) bool {
	var own, parent syscall.Stat_t
	return syscall.Stat(dir, &own) == nil && syscall.Stat(filepath.Dir(dir), &parent) == nil && own.Dev != parent.Dev
}

// NoteBirths records which the output folders of some flows are now.
func (o *Owner) NoteBirths(flows []Flow) {
	for _, flow := range flows {
		if birth := birthOf(flow.To.Place); filepath.IsAbs(flow.To.Place) && birth != "" {
			if o.Births == nil {
				o.Births = map[string]string{}
			}
			o.Births[flow.To.Place] = birth
		}
	}
}

// IsDeleted reports whether the owner's output in a folder is. It is not in a folder that has only
// been emptied, or moved to a place nearby, which is how billing leaves it.
func (o Owner) IsDeleted(dir string) (bool, error) {
	for path, birth := range o.Births {
		if SamePlace(path, dir) && slices.ContainsFunc(neighbours(dir), func(other string) bool { return birthOf(other) == birth }) {
			return false, nil
		}
	}
	name, err := findFile(dir, func(string) bool { return true })
	return name == "", err
}

// neighbours returns a folder's siblings, itself among them, and the folders in those.
func neighbours(dir string) (all []string) {
	for _, sibling := range foldersIn(filepath.Dir(dir)) {
		all = append(append(all, sibling), foldersIn(sibling)...)
	}
	return append(all, dir) // which may be a link
}

func foldersIn(dir string) (all []string) {
	entries, _ := os.ReadDir(dir) // what cannot be read is not looked into
	for _, entry := range entries {
		if entry.IsDir() {
			all = append(all, filepath.Join(dir, entry.Name()))
		}
	}
	return all
}

// isGone reports whether a place is a local path at which there is nothing.
func isGone(place string) bool {
	_, err := os.Stat(place)
	return filepath.IsAbs(place) && errors.Is(err, fs.ErrNotExist)
}

// usualName matches the end of a file's name under the default template.
var usualName = regexp.MustCompile(`-[1-9]\d{14}\.[\w.]+$`)

// FindOutput returns the name of a file in a folder that weir seems to have delivered, or "".
func FindOutput(dir string) (string, error) { return findFile(dir, usualName.MatchString) }

func findFile(dir string, wanted func(name string) bool) (string, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return "", nil
	}
	i := slices.IndexFunc(entries, func(e fs.DirEntry) bool { return !e.IsDir() && !strings.HasPrefix(e.Name(), ".") && wanted(e.Name()) })
	if i < 0 {
		return "", err
	}
	return entries[i].Name(), nil
}
