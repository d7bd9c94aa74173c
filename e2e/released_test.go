package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/weir/weir/e2e/scenario"
)

// releasedFolder is one way in which a user of the release has run a workflow, and how that ended.
type releasedFolder struct {
	// start is where weir was run, within the site, and so where its data folder is.
	start string
	// folder names the workflow from there.
	folder  string
	crashAt string
}

func TestDataFoldersOfTheReleaseOpenWithAllThatWasUnderWay(t *testing.T) {
	t.Parallel()
	for name, r := range map[string]releasedFolder{
		"5582e9f-beside":  {start: ".", folder: "usage", crashAt: "committed#1"},
		"5582e9f-inside":  {start: "usage", folder: ".", crashAt: "committed#1"},
		"5582e9f-visible": {start: ".", folder: "usage", crashAt: "visible#1"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			site := scenario.NewSite(t, name)
			if *scenario.ReleasedProgram != "" {
				r.write(t, site)
			}
			site.Unpack()
			site.Check("machine", bin, site.System(), "START="+filepath.Join(site.Dir, r.start), "FOLDER="+r.folder)
		})
	}
}

func (r releasedFolder) write(t *testing.T, site *scenario.Site) {
	j := &job{T: t, dir: filepath.Join(site.Dir, r.start)}
	wasKilled := func(crashAt string) bool {
		p := j.command(*scenario.ReleasedProgram, "run", r.folder)
		p.Env = append(os.Environ(), "WEIR_NAME=released", "CRASH_AT="+crashAt)
		return j.wasKilled(p, p.Run())
	}
	site.Begin()
	site.Feed("published.csv")
	wasKilled("")
	site.Feed("unpublished.csv")
	if !wasKilled(r.crashAt) {
		t.Fatalf("%s was not reached", r.crashAt)
	}
	site.Pack()
}
