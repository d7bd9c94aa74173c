package owner

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
)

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
