package disk

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weir/weir/internal/agents/internal/pickup"
	"github.com/weir/weir/internal/record/compression"
	"github.com/weir/weir/pkg/agent"
)

// maxPassedOver is the most files that a survey names.
const maxPassedOver = 200

// PassedOver implements plan.Surveyor.
func (c *collector) PassedOver(scan agent.Scan, marks []agent.Mark) (map[string]string, error) {
	all := map[string]string{}
	reasons := knownFiles(scan, marks, c.Copies == "read")
	err := filepath.WalkDir(string(c.Dir)+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		path = filepath.Clean(path)
		isHidden := path != string(c.Dir) && strings.HasPrefix(filepath.Base(path), ".")
		switch {
		case err != nil:
			return err
		case len(all) == maxPassedOver:
			return fs.SkipAll
		case entry.IsDir() && path != string(c.Dir) && (isHidden || path == string(c.MoveTo) || slices.Contains(c.workflow.Folders(), path)):
			return fs.SkipDir
		case entry.IsDir(), isHidden, c.Marker != "" && strings.HasSuffix(path, c.Marker):
			return nil
		}
		reason, isKnown := reasons[path]
		if !isKnown {
			reason = c.whyPassedOver(path)
		}
		if reason != "" {
			all[path] = reason
		}
		return nil
	})
	return all, err
}

// knownFiles holds those that have been or will be collected, with why none of one was read, if so.
func knownFiles(scan agent.Scan, marks []agent.Mark, readsCopies bool) map[string]string {
	reasons := map[string]string{}
	add := func(name, reason string) {
		file, _ := compression.SplitName(name)
		reasons[file] = reason
	}
	for _, mark := range marks {
		add(mark.Name, "")
	}
	first := map[[2]uint64]agent.Mark{}
	for _, mark := range slices.SortedFunc(slices.Values(marks), func(a, b agent.Mark) int { return a.Time.Compare(b.Time) }) {
		content := [2]uint64{uint64(mark.Position.Offset), mark.Position.Checksum}
		if original, isCopy := first[content]; !isCopy {
			first[content] = mark
		} else if original.Name != mark.Name && mark.Position.Offset > 0 && !readsCopies {
			add(mark.Name, "it is a copy of "+original.Name+", which has been collected")
		}
	}
	for _, source := range scan.Ready {
		add(source.Name, "")
	}
	for _, wait := range scan.Waiting {
		add(wait.Name, "")
	}
	for _, left := range scan.Unread {
		add(left.Name, "")
	}
	return reasons
}

func (c *collector) whyPassedOver(path string) string {
	name := filepath.Base(path)
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return err.Error()
	case filepath.Dir(path) != string(c.Dir) && !c.Subfolders:
		return "it is in a subfolder, and subfolders is not set"
	case !pickup.Matches(c.Match, name) && pickup.Matches(strings.ToLower(c.Match), strings.ToLower(name)):
		return "its name matches " + c.Match + " only in another letter case"
	case !pickup.Matches(c.Match, name):
		return "its name does not match " + c.Match
	case info.Size() == 0:
		return "it is empty"
	}
	return "it has been collected under another name"
}

// IsElsewhere implements plan.Surveyor.
func (c *collector) IsElsewhere(source string) bool {
	path, _ := compression.SplitName(source)
	_, err := os.Stat(path)
	return err == nil && !c.coversPath(path)
}
