package fetch

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"iter"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/weir/weir/internal/agents/internal/pickup"
	"github.com/weir/weir/internal/connect/remote"
	"github.com/weir/weir/internal/record/compression"
	"github.com/weir/weir/pkg/agent"
)

// Places implements [agent.Recaller]. A file that was moved may have been given a number.
func (c *collector) Places(ctx context.Context, source agent.Source) iter.Seq2[string, error] {
	return func(yieldSource func(string, error) bool) {
		identity, _, _ := strings.Cut(source.Key, "#")
		first, _ := url.PathUnescape(identity) // it is the note's
		first, suffix := compression.SplitName(first)
		yield := func(place string, err error) bool { return yieldSource(place+suffix, err) }
		name, movedTo := path.Base(first), pickup.MovedTo(c.MoveTo, c.Dir, path.Dir(first))
		if !yield(first, nil) || c.MoveTo == "" || !yield(path.Join(movedTo, name), nil) {
			return
		}
		moved, err := c.server.List(ctx, movedTo, func(other string) bool { return strings.HasPrefix(other, name+".") })
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			yield("", err)
			return
		}
		for _, other := range slices.Sorted(maps.Keys(moved)) {
			if !yield(path.Join(movedTo, other), nil) {
				return
			}
		}
	}
}

// Reopen implements [agent.Recaller].
func (c *collector) Reopen(ctx context.Context, place string) (io.ReadCloser, error) {
	place, suffix := compression.SplitName(place)
	file, err := c.server.Stat(ctx, remote.Path{Dir: path.Dir(place), Name: path.Base(place)})
	if err != nil {
		return nil, err
	}
	archive := &randomAccess{ctx: ctx, server: c.server, file: file}
	defer archive.Close()
	part, err := compression.FindPart(archive, file.Size, c.goal, suffix)
	if err != nil {
		return nil, err
	}
	return c.raw(ctx, note{Dir: file.Dir, Name: []byte(file.Name), Stamp: file.Stamp, Part: part}, 0), nil
}
