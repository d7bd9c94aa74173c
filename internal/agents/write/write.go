// Package write is the forwarder that delivers each batch as a file, or splits it into several. A file is
// out of sight until the batch commits, and then appears whole.
package write

import (
	"bufio"
	"cmp"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/weir/weir/internal/agents/internal/outfile"
	"github.com/weir/weir/internal/infra/durable"
	"github.com/weir/weir/pkg/agent"
)

// Settings configures the file forwarder.
type Settings struct {
	Dir  agent.Path `yaml:"dir" required:"true" shorthand:"true" doc:"The folder to deliver to. It is made if it does not exist."`
	Name string     `yaml:"name" default:"{source}-{txn}.{ext}" doc:"The template of a file's name."`
	Gzip bool       `yaml:"gzip" doc:"Compress each file, and add .gz to its name."`

	Continues []string `yaml:"continues" doc:"The name of the last file that an earlier system has made in each sequence."`
}

// Factory makes file forwarders.
var Factory = agent.Define("write", newWriter).
	WithSummary("Delivers files to a folder.")

type writer struct {
	outfile.Stager
	*outfile.Files
	settings Settings
	sharing  *sharing
	// file is the latest of the batch, if any.
	file *hiddenFile
	// buffer is lent to one file after another.
	buffer *bufio.Writer
}

func newWriter(s Settings) *writer {
	w := &writer{settings: s}
	w.Files = outfile.NewFiles(w, s.Name, s.Gzip, s.Continues)
	return w
}

// note is the stored form of [agent.Staged.Note].
type note struct {
	outfile.Hidden
	outfile.Description
	// Dir is the path of the output folder, unless the file waits there.
	Dir []byte `json:"dir,omitempty"`
	// SHA256 is that of the file with its blanks empty.
	SHA256 string `json:"sha256"`
}

func (w *writer) Configure(c agent.Config) error {
	w.Stager = outfile.NewStager(c, w.settings.Dir)
	shared, _ := c.Shared(func() (any, error) { return new(sharing), nil }) // it cannot fail
	w.sharing = shared.(*sharing)
	return w.Files.Configure(c, string(w.settings.Dir))
}

// Begin implements [outfile.Destination].
func (w *writer) Begin(b agent.Batch, nth int) (io.Writer, error) {
	if w.buffer == nil {
		w.buffer = bufio.NewWriterSize(nil, 64<<10)
	}
	draft, err := w.Create(b, nth)
	if err != nil {
		return nil, err
	}
	w.file = newHiddenFile(draft, w.settings.Gzip, w.buffer)
	return w.file, nil
}

// End implements [outfile.Destination].
func (w *writer) End(b agent.Batch, about outfile.Description) (_ []byte, err error) {
	n := note{Description: about}
	if n.Hidden, err = w.file.finish(); err != nil {
		return nil, err
	}
	if err := w.sharing.check(b, n.Hidden, string(w.settings.Dir)); err != nil {
		return nil, err
	}
	if dir := string(w.settings.Dir); dir != n.Hidden.Dir() {
		n.Dir = []byte(dir)
	}
	n.SHA256 = hex.EncodeToString(w.file.digest.Sum(nil))
	return json.Marshal(n)
}

func (w *writer) Cleanup() error {
	if w.file != nil {
		w.file.draft.Abandon()
		w.file = nil
	}
	w.Reset()
	return nil
}

func (*writer) Publish(_ context.Context, staged agent.Staged) (agent.Delivery, error) {
	var n note
	if err := json.Unmarshal(staged.Note, &n); err != nil {
		return agent.Delivery{}, err
	}
	final := filepath.Join(cmp.Or(string(n.Dir), n.Hidden.Dir()), n.FinalName(staged.Sequence))
	delivery := agent.Delivery{Location: final, SHA256: n.SHA256}
	if len(n.Blanks) > 0 {
		if err := fillBlanks(string(n.Path), n.Blanks, staged.Sequence); err != nil {
			return delivery, err
		}
		// After a crash the file may have its name already, or have been taken away.
		delivery.SHA256, _ = durable.Checksum(string(n.Path))
		if delivery.SHA256 == "" {
			delivery.SHA256, _ = durable.Checksum(final)
		}
	}
	err := n.Publish(final)
	if errors.Is(err, fs.ErrExist) {
		return delivery, fmt.Errorf("cannot publish %s, since a file of that name exists; move that file away and run again", final)
	}
	if _, missing := errors.AsType[*agent.MissingError](err); missing {
		if sum, unreadable := durable.Checksum(final); unreadable == nil && sum == delivery.SHA256 {
			return delivery, durable.Sync(filepath.Dir(final))
		}
	}
	return delivery, err
}

// Folder implements [plan.DiskUser].
func (w *writer) Folder() agent.Path { return w.settings.Dir }

// Locate implements [agent.Locator].
func (w *writer) Locate(agent.System) agent.Location {
	return agent.Location{Place: string(w.settings.Dir), Pattern: w.settings.Name}
}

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
