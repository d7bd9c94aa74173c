// Package fetch is the collector of files on an SFTP, FTP or S3 server. It owns the
// question of which bytes there are new and complete. It knows no protocol and no format.
package fetch

import (
	"context"
	"errors"
	"io"
	"path"
	"strings"
	"time"

	"github.com/weir/weir/internal/agents/internal/pickup"
	"github.com/weir/weir/internal/connect/remote"
	"github.com/weir/weir/internal/record/wrapping"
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

	pickup.GapSettings `yaml:",inline"`
}

// Factory makes collectors of remote files.
var Factory = agent.Define("fetch", func(s Settings) *collector { return &collector{Settings: s} }).
	WithSummary("Collects files from SFTP, FTP or S3.")

type collector struct {
	Settings
	pickup.Gaps
	server   *remote.Server
	workflow agent.Workflow
	goal     wrapping.Goal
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
	var dirErr, moveErr, gapsErr error
	c.Dir, dirErr = c.server.Folder("dir", c.Dir)
	if hasMoveTo {
		c.MoveTo, moveErr = c.server.Folder("move_to", c.MoveTo)
	}
	folder := pickup.Folder{Collector: config.Name()}
	if c.server != nil {
		folder.Name = c.server.Location(remote.Path{Dir: path.Clean(c.Dir)})
	}
	c.Gaps, gapsErr = c.Watch(folder)
	rules := pickup.Rules{
		Match: c.Match, After: c.After, BadMarker: !remote.IsSafe("name" + c.Marker),
		HasMoveTo: hasMoveTo, MovesInPlace: c.MoveTo != "" && path.Join("/", c.MoveTo) == path.Join("/", c.Dir),
		KnowsComplete: c.knowsComplete(),
	}
	return errors.Join(err, rules.Check(), dirErr, moveErr, gapsErr)
}

// UnwrapFor implements [wrapping.Unwrapper].
func (c *collector) UnwrapFor(goal wrapping.Goal) { c.goal = goal }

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

func (c *collector) Close() error { return c.server.Close() }

// Locate implements [agent.Locator].
func (c *collector) Locate(agent.System) agent.Location {
	return agent.Location{Place: strings.TrimSuffix(c.server.Account(), "/") + path.Join("/", c.Dir), Pattern: c.Match, Removes: !c.leaves()}
}
