package fetch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/cespare/xxhash/v2"

	"github.com/weir/weir/internal/agents/internal/pickup"
	"github.com/weir/weir/internal/connect/remote"
	"github.com/weir/weir/pkg/agent"
)

// Dispose implements [agent.Collector].
func (c *collector) Dispose(ctx context.Context, source agent.Source) error {
	return c.DisposeIfRead(ctx, source, agent.Position{})
}

// DisposeIfRead takes a file away if it holds what has been read up to end. No server but S3 can delete on
// a condition, so the file first gets a name that no sender writes to, and is compared under that.
func (c *collector) DisposeIfRead(ctx context.Context, source agent.Source, end agent.Position) error {
	found, err := pickup.ReadNote[note](source.Note)
	if err != nil || c.leaves() || found.Part.HoldsBack() {
		return err
	}
	d := disposal{collector: c, found: found, end: end, aside: remote.Path{Dir: found.Dir, Name: asideName(source)}}
	// If it has been taken away before a crash, or has changed, the next scan sees to it.
	if err := d.run(ctx); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// asideName is the same when a source is disposed of again, as it is after a crash.
func asideName(source agent.Source) string {
	return fmt.Sprintf(".weir-%016x.taken", xxhash.Sum64String(source.Key))
}

// disposal is the taking away of one file.
type disposal struct {
	*collector
	found note
	end   agent.Position
	aside remote.Path
}

func (d disposal) run(ctx context.Context) error {
	file := d.found.file()
	if d.server.HasObjects() {
		return d.takeObject(ctx, file)
	}
	switch _, err := d.server.Stat(ctx, d.aside); {
	case err == nil:
		return d.resolve(ctx)
	case !errors.Is(err, fs.ErrNotExist) && !isRefusal(ctx, err):
		return err
	}
	// What has plainly been replaced keeps its name and its marker.
	if same, err := d.startsAsFound(ctx, file); !same {
		return err
	}
	if err := d.clearMarker(ctx); err != nil {
		return err
	}
	switch err := d.server.Rename(ctx, file, d.aside); {
	case err == nil, errors.Is(err, remote.ErrUnconfirmed), errors.Is(err, fs.ErrExist):
		return d.resolve(ctx)
	case !isRefusal(ctx, err):
		return err
	}
	// The server allows no rename, or no such name.
	if same, err := d.wasRead(ctx, file); !same {
		return err
	}
	return d.takeAway(ctx, file)
}

// isRefusal reports whether the server is there, and will not do what was asked.
func isRefusal(ctx context.Context, err error) bool {
	return ctx.Err() == nil && !errors.Is(err, agent.ErrOutage) && !errors.Is(err, agent.ErrFatal) && !errors.Is(err, fs.ErrNotExist)
}

func (d disposal) takeObject(ctx context.Context, object remote.File) error {
	if same, err := d.startsAsFound(ctx, object); !same {
		return err
	}
	if err := d.clearMarker(ctx); err != nil {
		return err
	}
	return d.takeAway(ctx, object)
}

// clearMarker comes first. Left behind, the marker would release the next upload half done.
func (d disposal) clearMarker(ctx context.Context) error {
	if d.Marker == "" {
		return nil
	}
	return d.server.Clear(ctx, remote.Path{Dir: d.found.Dir, Name: string(d.found.Name) + d.Marker})
}

// resolve ends only once nothing is aside, where no scan would find it.
func (d disposal) resolve(ctx context.Context) error {
	for range maxChanges {
		file, err := d.server.Stat(ctx, d.aside)
		if err != nil {
			return err
		}
		// A sender that has it open goes on writing to it.
		if err := d.takeOrPutBack(ctx, file); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return agent.Outage(fmt.Errorf("%s keeps changing, and cannot get its name back yet", d.server.Location(d.aside)))
}

func (d disposal) takeOrPutBack(ctx context.Context, file remote.File) error {
	same, err := d.wasRead(ctx, file)
	switch {
	case err != nil:
		return err
	case same:
		return d.takeAway(ctx, file)
	}
	return d.moveInto(ctx, file, file.Dir)
}

func (d disposal) startsAsFound(ctx context.Context, file remote.File) (bool, error) {
	head, err := d.readHead(ctx, file)
	return err == nil && file.Size == d.found.Size && xxhash.Sum64(head) == d.found.Head, err
}

// wasRead goes by content where it can, since some servers give a file a new time with its new name.
func (d disposal) wasRead(ctx context.Context, file remote.File) (bool, error) {
	if same, err := d.startsAsFound(ctx, file); !same || file.Size <= headSize {
		return same, err
	}
	if d.end.Offset == 0 {
		return file.Stamp == d.found.Stamp, nil
	}
	now := d.found
	now.Name = []byte(file.Name)
	now.Stamp = file.Stamp
	content := d.content(ctx, now)
	defer content.Close()
	digest := xxhash.New()
	if _, err := io.Copy(digest, io.LimitReader(content, d.end.Offset)); pickup.IsFailureToRead(err) {
		return false, err
	}
	return digest.Sum64() == d.end.Checksum, nil
}

func (d disposal) takeAway(ctx context.Context, file remote.File) error {
	if d.After == "delete" {
		return d.server.Remove(ctx, file)
	}
	to := pickup.MovedTo(d.MoveTo, d.Dir, file.Dir)
	if err := d.server.MakeDir(ctx, to); err != nil {
		return err
	}
	return d.moveInto(ctx, file, to)
}

// moveInto gives a file the name under which it was found, with a number if that is taken.
func (d disposal) moveInto(ctx context.Context, file remote.File, dir string) error {
	return pickup.MoveAs(string(d.found.Name), func(name string) error {
		return d.server.Rename(ctx, file, remote.Path{Dir: dir, Name: name})
	})
}
