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
// been emptied, which is how billing leaves it.
func (o Owner) IsDeleted(dir string) (bool, error) {
	for path, birth := range o.Births {
		if SamePlace(path, dir) && birth == birthOf(dir) {
			return false, nil
		}
	}
	name, err := findFile(dir, func(string) bool { return true })
	return name == "", err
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
