package disk

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weir/weir/internal/agents/internal/pickup"
	"github.com/weir/weir/internal/record/compression"
	"github.com/weir/weir/pkg/agent"
)

// Places implements [agent.Recaller]. A file may have been moved, rotated or compressed since.
func (c *collector) Places(_ context.Context, source agent.Source) iter.Seq2[string, error] {
	return func(yieldSource func(string, error) bool) {
		// The key has the name as it first was, even if that is not UTF-8.
		first, _, _ := strings.Cut(source.Key, "#")
		name, suffix := compression.SplitName(source.Name)
		first, _ = compression.SplitName(escapedPath(first).String())
		yield := func(path string, err error) bool { return yieldSource(path+suffix, err) }
		paths := slices.Compact([]string{name, first})
		dirs := []string{filepath.Dir(name), string(c.Dir)}
		if c.MoveTo != "" {
			dirs = append(dirs, pickup.MovedTo(string(c.MoveTo), string(c.Dir), filepath.Dir(name)))
		}
		dirs = slices.Compact(dirs)
		for _, dir := range dirs {
			for _, path := range paths {
				if !yield(filepath.Join(dir, filepath.Base(path)), nil) {
					return
				}
			}
		}
		stem, _, _ := strings.Cut(filepath.Base(paths[len(paths)-1]), ".")
		for _, dir := range dirs {
			entries, err := os.ReadDir(dir)
			if err != nil && !errors.Is(err, fs.ErrNotExist) && !yield("", err) {
				return
			}
			for _, entry := range entries {
				rest, related := strings.CutPrefix(entry.Name(), stem)
				if related && strings.IndexAny(rest, ".-") == 0 && !entry.IsDir() && !yield(filepath.Join(dir, entry.Name()), nil) {
					return
				}
			}
		}
	}
}

// Reopen implements [agent.Recaller].
func (c *collector) Reopen(_ context.Context, place string) (io.ReadCloser, error) {
	return compression.OpenSource(place, c.goal)
}
