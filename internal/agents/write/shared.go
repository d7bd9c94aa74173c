package write

import (
	"fmt"
	"os"
	"sync/atomic"

	"github.com/weir/weir/internal/agents/internal/outfile"
	"github.com/weir/weir/pkg/agent"
)

// sharing makes sure that all processors of a run see one folder. Output in a folder of one
// machine's own would never reach billing.
type sharing struct {
	// checked is the folder that has passed in this process. It still does after a sweep has taken its ID.
	checked atomic.Pointer[os.FileInfo]
}

func (s *sharing) check(b agent.Batch, hidden outfile.Hidden, dir string) error {
	if !b.Distributed() {
		return nil
	}
	agreed, err := b.Agree(hidden.FolderID)
	if err != nil {
		return err
	}
	now, err := os.Stat(hidden.Dir())
	if err != nil {
		return err
	}
	before := s.checked.Load()
	own, _ := outfile.ReadID(dir) // files may have waited in the output folder earlier in the run
	if agreed != hidden.FolderID && agreed != own && (before == nil || !os.SameFile(*before, now)) {
		return fmt.Errorf("%s is not the folder that this run has delivered to, since its %s differs; "+
			"mount the same storage in every processor or, if the folder was replaced, start a new run", hidden.Dir(), outfile.IDFile)
	}
	s.checked.Store(&now)
	return nil
}
