package outfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/weir/weir/internal/infra/durable"
	"github.com/weir/weir/pkg/agent"
)

// HiddenName returns the name of an attempt's file until it is published.
func HiddenName(attempt agent.Attempt, owner string) string {
	return fmt.Sprintf(".weir-%d-%d-%s.tmp", attempt.TxnID, attempt.Number, owner)
}

// Beside returns the hidden folder next to dir in which its files wait.
func Beside(dir string) string {
	return filepath.Join(filepath.Dir(dir), ".weir-"+filepath.Base(dir))
}

// Folder is a local folder that an agent delivers to. Its files wait as far from the consumer
// as a rename allows: in the data folder, or else beside it, or else hidden in it.
type Folder struct {
	dir, agent string
	system     agent.System
	workflow   agent.Workflow
}

// NewFolder returns the folder of the agent that is being configured.
func NewFolder(c agent.Config, dir agent.Path) Folder {
	return Folder{string(dir), c.Name(), c.System(), c.Workflow()}
}

// place is where a file can wait.
type place struct {
	path    string
	private bool
}

// places returns them best first.
func (f Folder) places(attempt agent.Attempt) []place {
	name := HiddenName(attempt, f.agent)
	var all []place
	if dir := f.system.PrivateFolder(); dir != "" {
		// No job that cleans up hidden or temporary files matches this name.
		plain := strings.TrimSuffix(strings.TrimPrefix(name, ".weir-"), ".tmp")
		all = append(all, place{filepath.Join(dir, plain), true})
	}
	beside := Beside(durable.Outermost(f.dir, f.workflow.Folders()))
	return append(all, place{path: filepath.Join(beside, name)}, place{path: filepath.Join(f.dir, name)})
}

// Draft is a file that is being staged.
type Draft struct {
	io.Writer
	file    *durable.File
	private bool
	// folderID is that of the folder in which it waits.
	folderID string
}

// createTries allows for a consumer that moves the folder away, or sweeps it, just as a file is begun.
const createTries = 10

// Create begins the batch's file.
func (f Folder) Create(b agent.Batch) (*Draft, error) {
	draft, err := f.create(b.Attempt())
	for try := 1; errors.Is(err, fs.ErrNotExist) && try < createTries; try++ {
		draft, err = f.create(b.Attempt())
	}
	if err != nil {
		return nil, swept(err)
	}
	if !draft.private {
		draft.Writer = io.MultiWriter(draft.file, Copier{b})
	}
	return draft, nil
}

func (f Folder) create(attempt agent.Attempt) (*Draft, error) {
	if err := durable.MakeDir(f.dir); err != nil {
		return nil, err
	}
	places := f.places(attempt)
	inside := places[len(places)-1]
	for _, p := range places[:len(places)-1] {
		if durable.MakeDir(filepath.Dir(p.path)) != nil {
			continue
		}
		file, err := durable.CreateVia(inside.path, p.path)
		if err == nil {
			return newDraft(file, p)
		} else if errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if !p.private { // another agent may be about to use that one
			_ = syscall.Rmdir(filepath.Dir(p.path)) // if it is empty, it is of no use
		}
	}
	file, err := durable.Create(inside.path)
	if err != nil {
		return nil, err
	}
	return newDraft(file, inside)
}

func newDraft(file *durable.File, at place) (*Draft, error) {
	id, err := folderID(filepath.Dir(at.path))
	if err != nil {
		file.Abandon()
		return nil, errors.Join(err, os.RemoveAll(at.path))
	}
	return &Draft{Writer: file, file: file, private: at.private, folderID: id}, nil
}

// swept has a batch tried again whose folder or file has been taken away under it.
func swept(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return agent.Outage(err)
	}
	return err
}

// Copier writes to [agent.Execution.KeepCopy].
type Copier struct{ agent.Batch }

func (c Copier) Write(data []byte) (int, error) { return len(data), c.KeepCopy(data) }

// Finish makes the file durable, and says where it is.
func (d *Draft) Finish() (Hidden, error) {
	err := d.file.Finish()
	if err == nil && d.private { // it has no copy
		_, err = os.Lstat(d.file.Path())
	}
	return Hidden{[]byte(d.file.Path()), d.folderID}, swept(err)
}

// Abandon closes the file, if Finish has not. Removing it is up to [Folder.Discard].
func (d *Draft) Abandon() { d.file.Abandon() }

// Discard removes the file of an attempt that has lost.
func (f Folder) Discard(lost agent.Attempt) (err error) {
	for _, p := range f.places(lost) {
		if _, missing := os.Lstat(p.path); missing == nil {
			err = errors.Join(err, os.Remove(p.path))
		}
	}
	return err
}
