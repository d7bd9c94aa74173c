// Package disk is the collector of files in a folder. It owns the question of which
// bytes are new: it knows a file by its content, so that growth, rotation and a second
// delivery are told apart. It knows no format.
package disk

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/weir/weir/internal/agents/internal/pickup"
	"github.com/weir/weir/internal/infra/durable"
	"github.com/weir/weir/internal/infra/writers"
	"github.com/weir/weir/internal/record/wrapping"
	"github.com/weir/weir/pkg/agent"
)

// Settings configures the disk collector.
type Settings struct {
	Dir        agent.Path    `yaml:"dir" required:"true" shorthand:"true" doc:"The folder to collect from."`
	Match      string        `yaml:"match" default:"*" doc:"The pattern of the files' names, with or without .gz or .zst."`
	Subfolders bool          `yaml:"subfolders" doc:"Collect from the folders within dir too, at any depth."`
	After      string        `yaml:"after" default:"leave" enum:"leave,move,delete" doc:"What becomes of a file once it has committed."`
	MoveTo     agent.Path    `yaml:"move_to" doc:"The folder that files are moved to, on the same file system."`
	Settle     time.Duration `yaml:"settle" doc:"How long a file must be still to count as complete: 2s unless set."`
	Marker     string        `yaml:"marker" doc:"Take a file only once there is another with its name and this ending, such as .done."`
	Staged     bool          `yaml:"renamed_when_complete" doc:"The sender gives a file its matching name only once it is complete."`
	Copies     string        `yaml:"copies" default:"skip" enum:"skip,read" doc:"What to do with a file that repeats one that has committed."`
	Remember   time.Duration `yaml:"remember" default:"90d" doc:"How long a file that is gone is remembered, so that a copy of it is known."`

	pickup.GapSettings `yaml:",inline"`
}

// Factory makes disk collectors.
var Factory = agent.Define("disk", func(s Settings) *collector { return &collector{Settings: s} }).
	WithSummary("Collects the files in a folder.")

type collector struct {
	Settings
	pickup.Gaps
	workflow agent.Workflow
	goal     wrapping.Goal
	// firstSeen is when each file with a time in the future was first seen as it is now.
	firstSeen map[stamp]time.Time
	// lookout is set in a run that watches.
	lookout *lookout
}

func (c *collector) leaves() bool { return pickup.Leaves(c.After) }

// knowsComplete reports whether the settings say how to tell that a file is.
func (c *collector) knowsComplete() bool { return c.Marker != "" || c.Staged || c.Settle > 0 }

func (c *collector) Configure(config agent.Config) (err error) {
	c.workflow = config.Workflow()
	rules := pickup.Rules{
		Match: c.Match, After: c.After, BadMarker: strings.Contains(c.Marker, "/"),
		HasMoveTo: c.MoveTo != "", MovesInPlace: c.MoveTo == c.Dir,
		KnowsComplete: c.knowsComplete(),
	}
	c.Gaps, err = c.Watch(pickup.Folder{Collector: config.Name(), Name: string(c.Dir)})
	return errors.Join(rules.Check(), err)
}

// UnwrapFor implements [wrapping.Unwrapper].
func (c *collector) UnwrapFor(goal wrapping.Goal) { c.goal = goal }

// Open implements [agent.Collector].
func (c *collector) Open(_ context.Context, source agent.Source) (io.ReadCloser, error) {
	found, err := readNote(source.Note)
	if err != nil {
		return nil, err
	}
	file, err := found.open()
	if err != nil {
		return nil, err
	}
	return pickup.ReadCloser{Reader: io.LimitReader(found.raw(file, found.Size-source.Size), source.Size), Closer: file}, nil
}

// Dispose implements [agent.Collector].
func (c *collector) Dispose(_ context.Context, source agent.Source) error {
	if c.leaves() || source.Growing {
		return nil
	}
	found, err := readNote(source.Note)
	if err != nil || found.Part.HoldsBack() {
		return err
	}
	path := found.onDisk().Path.String()
	// If it has been taken away before a crash, or has changed, the next scan sees to it.
	if now, err := stampOf(path); errors.Is(err, fs.ErrNotExist) || err == nil && now != found.onDisk() {
		return nil
	} else if err != nil {
		return err
	}
	if open, _ := writers.Open(path); open {
		return nil
	}
	// The marker goes first. Left behind, it would release the next upload half done.
	if c.Marker != "" {
		if err := os.Remove(path + c.Marker); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return c.takeAway(path)
}

// Folder implements [plan.DiskUser].
func (c *collector) Folder() agent.Path { return c.Dir }

func (c *collector) takeAway(path string) error {
	if c.After == "delete" {
		return os.Remove(path)
	}
	to := pickup.MovedTo(string(c.MoveTo), string(c.Dir), filepath.Dir(path))
	if err := durable.MakeDir(to); err != nil {
		return err
	}
	return pickup.MoveAs(filepath.Base(path), func(name string) error {
		return durable.Rename(path, filepath.Join(to, name))
	})
}

// Locate implements [agent.Locator].
func (c *collector) Locate(agent.System) agent.Location {
	return agent.Location{Place: string(c.Dir), Pattern: c.Match, Removes: !c.leaves()}
}
