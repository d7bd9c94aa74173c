package dryrun

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weir/weir/internal/config/suggest"
	"github.com/weir/weir/internal/record/compression"
	"github.com/weir/weir/internal/record/wrapping"
	"github.com/weir/weir/internal/workflow/plan"
	"github.com/weir/weir/pkg/agent"
)

// Feed has the plan read a file, or those of a folder by name, in place of its collectors.
// If there are several collectors, each has a folder of its name within that.
func Feed(plan *plan.Plan, input string) error {
	feeders := map[string]*feeder{}
	var names []string
	err := plan.ReplaceCollectors(func(name string) agent.Collector {
		feeders[name], names = new(feeder), append(names, name)
		return feeders[name]
	})
	if err != nil {
		return err
	} else if len(names) == 0 {
		return errors.New("the workflow has no collector for the input to stand in for")
	}
	files, folders, err := list(input)
	if err != nil {
		return err
	}
	feeders[names[0]].files = files
	if len(files) > 0 && len(names) > 1 {
		return fmt.Errorf("%s: the workflow has several collectors; put the file in a folder with the name of one: %s", files[0], strings.Join(names, ", "))
	}
	for _, folder := range folders {
		name := filepath.Base(folder)
		if feeders[name] == nil {
			return fmt.Errorf("%s: a folder holds the input of a collector, and none has this name%s", folder, suggest.Hint(name, names))
		}
		files, deeper, err := list(folder)
		if err != nil {
			return err
		} else if len(deeper) > 0 {
			return fmt.Errorf("%s: expected a file, not a folder", deeper[0])
		}
		feeders[name].files = append(feeders[name].files, files...)
	}
	return nil
}

// list passes over hidden files, such as those that an editor leaves.
func list(path string) (files, folders []string, err error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, nil, err
	}
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		inner := filepath.Join(path, entry.Name())
		if info, err := os.Stat(inner); err != nil {
			return nil, nil, err
		} else if info.IsDir() {
			folders = append(folders, inner)
		} else {
			files = append(files, inner)
		}
	}
	return files, folders, err
}

// feeder is a collector of files that are complete. A source's key is its path.
type feeder struct {
	files []string
	goal  wrapping.Goal
}

func (f *feeder) UnwrapFor(goal wrapping.Goal) { f.goal = goal }

func (f *feeder) Scan(_ context.Context, marks []agent.Mark) (scan agent.Scan, _ error) {
	for _, path := range f.files {
		err := compression.EachSource(path, f.goal, func(suffix string, raw io.Reader, size int64) error {
			source := agent.Source{Key: path + suffix, Name: filepath.Base(path) + suffix, Size: size, Resumable: true}
			if i := slices.IndexFunc(marks, func(m agent.Mark) bool { return m.Key == source.Key }); i >= 0 && marks[i].Done {
				return nil
			} else if i >= 0 {
				source.From = marks[i].Position
			}
			source.Compression, _ = compression.Unwrap(raw, f.goal)
			if source.Compression == "" {
				source.Size -= source.From.Offset
			}
			scan.Ready = append(scan.Ready, source)
			return nil
		})
		if err != nil {
			return scan, err
		}
	}
	return scan, nil
}

func (f *feeder) Open(_ context.Context, source agent.Source) (io.ReadCloser, error) {
	raw, err := compression.OpenSource(source.Key, f.goal)
	if err != nil || source.Compression != "" {
		return raw, err
	}
	if _, err := io.CopyN(io.Discard, raw, source.From.Offset); err != nil {
		return nil, errors.Join(err, raw.Close())
	}
	return raw, nil
}

func (*feeder) Dispose(context.Context, agent.Source) error { return nil }
