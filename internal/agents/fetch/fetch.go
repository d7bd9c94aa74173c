// Package fetch is the collector of files on an SFTP, FTP or S3 server. It owns the
// question of which bytes there are new and complete. It knows no protocol and no format.
package fetch

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/weir/weir/internal/agents/internal/pickup"
	"github.com/weir/weir/internal/connect/remote"
	"github.com/weir/weir/internal/record/compression"
	"github.com/weir/weir/pkg/agent"
)

// Settings configures the collector of remote files.
type Settings struct {
	Connection string        `yaml:"connection" required:"true" doc:"The SFTP, FTP or S3 server."`
	Dir        string        `yaml:"dir" required:"true" doc:"The folder on the server to collect from."`
	Match      string        `yaml:"match" default:"*" doc:"The pattern of the files' names, with or without .gz or .zst."`
	Subfolders bool          `yaml:"subfolders" doc:"Collect from the folders within dir too."`
	After      string        `yaml:"after" default:"leave" enum:"leave,move,delete" doc:"What becomes of a file once it has committed."`
	MoveTo     string        `yaml:"move_to" doc:"The folder on the server that files are moved to."`
	Settle     time.Duration `yaml:"settle" doc:"How long a file must be seen to be still to count as complete: 2s unless set."`
	Marker     string        `yaml:"marker" doc:"Take a file only once there is another with its name and this ending, such as .done."`
	Staged     bool          `yaml:"renamed_when_complete" doc:"The sender gives a file its matching name only once it is complete."`
	Copies     string        `yaml:"copies" default:"skip" enum:"skip,read" doc:"What to do with a file that repeats one that has committed under another name."`
	Remember   time.Duration `yaml:"remember" default:"90d" doc:"How long a file that is gone is remembered, so that it is known if it comes again."`
}

// Factory makes collectors of remote files.
var Factory = agent.Define("fetch", func(s Settings) *collector { return &collector{Settings: s} }).
	WithSummary("Collects files from SFTP, FTP or S3.")

type collector struct {
	Settings
	server   *remote.Server
	workflow agent.Workflow
	goal     compression.Goal
	// sightings holds the files that the last scan has watched settle, by path.
	sightings map[remote.Path]sighting
	// rechecked is when collected files were last read again. replaced holds those that differed, until they are collected anew.
	rechecked time.Time
	replaced  map[remote.Path]bool
}

func (c *collector) leaves() bool { return pickup.Leaves(c.After) }

// knowsComplete reports whether the settings say how to tell that a file is.
func (c *collector) knowsComplete() bool { return c.Marker != "" || c.Staged || c.Settle > 0 }

func (c *collector) Configure(config agent.Config) (err error) {
	c.workflow = config.Workflow()
	c.replaced = map[remote.Path]bool{}
	c.server, err = remote.Find(config, c.Connection)
	hasMoveTo := c.MoveTo != ""
	var dirErr, moveErr error
	c.Dir, dirErr = c.server.Folder("dir", c.Dir)
	if hasMoveTo {
		c.MoveTo, moveErr = c.server.Folder("move_to", c.MoveTo)
	}
	rules := pickup.Rules{
		Match: c.Match, After: c.After, BadMarker: !remote.IsSafe("name" + c.Marker),
		HasMoveTo: hasMoveTo, MovesInPlace: c.MoveTo != "" && path.Join("/", c.MoveTo) == path.Join("/", c.Dir),
		KnowsComplete: c.knowsComplete(),
	}
	return errors.Join(err, rules.Check(), dirErr, moveErr)
}

// UnwrapFor implements [compression.Unwrapper].
func (c *collector) UnwrapFor(goal compression.Goal) { c.goal = goal }

// Open implements [agent.Collector].
func (c *collector) Open(ctx context.Context, source agent.Source) (io.ReadCloser, error) {
	found, err := pickup.ReadNote[note](source.Note)
	if err != nil {
		return nil, err
	}
	if source.Size == 0 {
		return io.NopCloser(strings.NewReader("")), nil
	}
	return c.raw(ctx, found, found.size()-source.Size), nil
}

// Dispose implements [agent.Collector].
func (c *collector) Dispose(ctx context.Context, source agent.Source) error {
	found, err := pickup.ReadNote[note](source.Note)
	if err != nil || c.leaves() || found.Part.HoldsBack() {
		return err
	}
	// If it has been taken away before a crash, or has changed, the next scan sees to it.
	if err := c.takeAway(ctx, found); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (c *collector) takeAway(ctx context.Context, found note) error {
	file := found.file()
	// A stamp counts whole seconds, so another file may have the same.
	if head, err := c.readHead(ctx, file); err != nil || xxhash.Sum64(head) != found.Head {
		return err
	}
	// The marker goes first. Left behind, it would release the next upload half done.
	if c.Marker != "" {
		if err := c.server.Clear(ctx, remote.Path{Dir: file.Dir, Name: file.Name + c.Marker}); err != nil {
			return err
		}
	}
	if c.After == "delete" {
		return c.server.Remove(ctx, file)
	}
	to := pickup.MovedTo(c.MoveTo, c.Dir, file.Dir)
	if err := c.server.MakeDir(ctx, to); err != nil {
		return err
	}
	return pickup.MoveAs(file.Name, func(name string) error {
		return c.server.Rename(ctx, file, remote.Path{Dir: to, Name: name})
	})
}

func (c *collector) Close() error { return c.server.Close() }

// Locate implements [agent.Locator].
func (c *collector) Locate(agent.System) agent.Location {
	return agent.Location{Place: strings.TrimSuffix(c.server.Account(), "/") + path.Join("/", c.Dir), Pattern: c.Match, Removes: !c.leaves()}
}
