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

	"github.com/weir/weir/internal/connect/remote"
	"github.com/weir/weir/pkg/agent"
)

// Places implements [agent.Recaller]. A file that was moved may have been given a number.
func (c *collector) Places(ctx context.Context, source agent.Source) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		identity, _, _ := strings.Cut(source.Key, "#")
		first, _ := url.PathUnescape(identity) // it is the note's
		name := path.Base(first)
		if !yield(first, nil) || c.MoveTo == "" || !yield(path.Join(c.MoveTo, name), nil) {
			return
		}
		moved, err := c.server.List(ctx, c.MoveTo, func(other string) bool { return strings.HasPrefix(other, name+".") })
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			yield("", err)
			return
		}
		for _, other := range slices.Sorted(maps.Keys(moved)) {
			if !yield(path.Join(c.MoveTo, other), nil) {
				return
			}
		}
	}
}

// Reopen implements [agent.Recaller].
func (c *collector) Reopen(ctx context.Context, place string) (io.ReadCloser, error) {
	file, err := c.server.Stat(ctx, remote.Path{Dir: path.Dir(place), Name: path.Base(place)})
	if err != nil {
		return nil, err
	}
	return c.server.Read(ctx, file, 0, file.Size), nil
}
