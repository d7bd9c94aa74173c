// Package rehearsal stands in for the ends of a workflow: it feeds files in place of the
// collectors, and records what the forwarders would deliver. It runs nothing itself.
package rehearsal

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weir/weir/internal/compression"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/suggest"
	"github.com/weir/weir/pkg/agent"
)

// Feed has the plan read a file, or those of a folder by name, in place of its collectors.
// If there are several collectors, each has a folder of its name within that.
func Feed(plan *engine.Plan, input string) error {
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
	if feeders[names[0]].files = files; len(files) > 0 && len(names) > 1 {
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
type feeder struct{ files []string }

func (f *feeder) Scan(_ context.Context, marks []agent.Mark) (scan agent.Scan, _ error) {
	for _, path := range f.files {
		var mark agent.Mark
		if i := slices.IndexFunc(marks, func(m agent.Mark) bool { return m.Key == path }); i >= 0 {
			mark = marks[i]
		}
		if mark.Done {
			continue
		}
		source, err := describe(path, mark.Position)
		if err != nil {
			return scan, err
		}
		scan.Ready = append(scan.Ready, source)
	}
	return scan, nil
}

func describe(path string, from agent.Position) (agent.Source, error) {
	source := agent.Source{Key: path, Name: filepath.Base(path), From: from, Resumable: true}
	file, err := os.Open(path)
	if err != nil {
		return source, err
	}
	defer file.Close()
	start, err := io.ReadAll(io.LimitReader(file, compression.MagicSize))
	if source.Compression = compression.Detect(start); err == nil {
		source.Size, err = file.Seek(0, io.SeekEnd)
	}
	if source.Compression == "" {
		source.Size -= from.Offset
	}
	return source, err
}

func (*feeder) Open(_ context.Context, source agent.Source) (io.ReadCloser, error) {
	file, err := os.Open(source.Key)
	if err != nil || source.Compression != "" {
		return file, err
	}
	if _, err := file.Seek(source.From.Offset, io.SeekStart); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func (*feeder) Dispose(context.Context, agent.Source) error { return nil }
