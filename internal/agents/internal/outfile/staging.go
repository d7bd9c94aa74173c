package outfile

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/weir/weir/internal/infra/durable"
	"github.com/weir/weir/pkg/agent"
)

// HiddenName returns the name of an attempt's nth file, from 0, until it is published.
func HiddenName(attempt agent.Attempt, owner string, nth int) string {
	if nth > 0 {
		owner = fmt.Sprint(owner, ".", nth)
	}
	return fmt.Sprintf(".weir-%d-%d-%s.tmp", attempt.TxnID, attempt.Number, owner)
}

// Beside returns the hidden folder next to dir in which its files wait.
func Beside(dir string) string {
	return filepath.Join(filepath.Dir(dir), ".weir-"+filepath.Base(dir))
}

// Stager is the part of a forwarder that keeps files for a local folder. They wait as far from the
// consumer as a rename allows: in the data folder, or else beside that folder, or else hidden in it.
type Stager struct {
	dir, agent string
	system     agent.System
	workflow   agent.Workflow
}

// NewStager returns that of the agent which is being configured.
func NewStager(c agent.Config, dir agent.Path) Stager {
	return Stager{string(dir), c.Name(), c.System(), c.Workflow()}
}

// place is where a file can wait.
type place struct {
	path    string
	private bool
}

// places returns them best first.
func (s Stager) places(attempt agent.Attempt, nth int) []place {
	name := HiddenName(attempt, s.agent, nth)
	var all []place
	if dir := s.system.PrivateFolder(); dir != "" {
		// No job that cleans up hidden or temporary files matches this name.
		plain := strings.TrimSuffix(strings.TrimPrefix(name, ".weir-"), ".tmp")
		all = append(all, place{filepath.Join(dir, plain), true})
	}
	beside := Beside(durable.Outermost(s.dir, s.workflow.Folders()))
	return append(all, place{path: filepath.Join(beside, name)}, place{path: filepath.Join(s.dir, name)})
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

// Create begins the batch's nth file.
func (s Stager) Create(b agent.Batch, nth int) (*Draft, error) {
	draft, err := s.create(b.Attempt(), nth)
	for try := 1; errors.Is(err, fs.ErrNotExist) && try < createTries; try++ {
		draft, err = s.create(b.Attempt(), nth)
	}
	if err != nil {
		return nil, swept(err)
	}
	if !draft.private {
		draft.Writer = io.MultiWriter(draft.file, Copier{b})
	}
	return draft, nil
}

func (s Stager) create(attempt agent.Attempt, nth int) (*Draft, error) {
	if err := durable.MakeDir(s.dir); err != nil {
		return nil, err
	}
	places := s.places(attempt, nth)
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

// Abandon closes the file, if Finish has not. Removing it is up to [Stager.Discard].
func (d *Draft) Abandon() { d.file.Abandon() }

// Discard removes the files of an attempt that has lost. It takes the last first, so that after a crash the others are found again.
func (s Stager) Discard(_ context.Context, lost agent.Attempt) (err error) {
	var paths []string
	for nth, found := 0, true; found; nth++ {
		found = false
		for _, p := range s.places(lost, nth) {
			if _, missing := os.Lstat(p.path); missing == nil {
				paths = append(paths, p.path)
				found = true
			}
		}
	}
	for _, path := range slices.Backward(paths) {
		err = errors.Join(err, os.Remove(path))
	}
	return err
}

// Restage implements [agent.Restager], for a note that embeds [Hidden].
func (Stager) Restage(_ context.Context, staged agent.Staged, all io.Reader) error {
	var h struct {
		Hidden
		Copy *[2]int64 `json:"copy"`
	}
	if err := json.Unmarshal(staged.Note, &h); err != nil {
		return err
	}
	content, err := Description{Copy: h.Copy}.OwnCopy(all)
	if err != nil {
		return err
	}
	if err := durable.MakeDir(h.Dir()); err != nil {
		return err
	}
	// If a sweep takes it again, the next try to publish it finds that out.
	if err := durable.WriteFile(string(h.Path), content); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
