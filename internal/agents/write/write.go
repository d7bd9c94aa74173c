// Package write is the forwarder that delivers each batch as one file. The file is
// hidden in its folder until the batch commits, and then appears whole.
package write

import (
	"bufio"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/weir/weir/internal/durable"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/outfile"
	"github.com/weir/weir/pkg/agent"
)

// Settings configures the file forwarder.
type Settings struct {
	Dir  agent.Path `yaml:"dir" required:"true" shorthand:"true" doc:"The folder to deliver to. It is made if it does not exist."`
	Name string     `yaml:"name" default:"{source}-{txn}.{ext}" doc:"The template of a file's name."`
	Gzip bool       `yaml:"gzip" doc:"Compress each file, and add .gz to its name."`
}

// Factory makes file forwarders.
var Factory = agent.Define("write", func(s Settings) *writer { return &writer{settings: s} }).
	WithSummary("Delivers files to a folder.")

type writer struct {
	settings Settings
	agent    string
	name     outfile.Template
	blanks   func(agent.Batch) ([]format.Blank, error)
	// file is nil until the batch has bytes, so an empty batch leaves no file.
	file *hiddenFile
	// buffer is lent to one file after another.
	buffer *bufio.Writer
}

// note is the stored form of [agent.Staged.Note].
type note struct {
	// Hidden is a path, as bytes because it need not be UTF-8.
	Hidden []byte `json:"hidden"`
	// Name is the final name beside Hidden, with the places of the sequence number open.
	Name outfile.Name `json:"name"`
	// SHA256 is that of the file with its blanks empty.
	SHA256 string `json:"sha256"`
	// Folder is the ID of the folder, if other machines share it.
	Folder string `json:"folder,omitempty"`
	// Blanks are the places of the sequence number within the file.
	Blanks []format.Blank `json:"blanks,omitempty"`
}

func (w *writer) Configure(c agent.Config) (err error) {
	w.agent = c.Name()
	var blanksErr error
	w.name, err = outfile.ParseTemplate(w.settings.Name, c)
	w.blanks, blanksErr = outfile.FindBlanks(c, w.settings.Gzip)
	return errors.Join(err, blanksErr)
}

func (w *writer) hiddenPath(attempt agent.Attempt) string {
	return filepath.Join(string(w.settings.Dir), fmt.Sprintf(".weir-%d-%d-%s.tmp", attempt.TxnID, attempt.Number, w.agent))
}

func (w *writer) ConsumeBytes(b agent.Batch, data []byte, records int) (err error) {
	if w.buffer == nil {
		w.buffer = bufio.NewWriterSize(nil, 64<<10)
	}
	if w.file == nil {
		if w.file, err = createHidden(w.hiddenPath(b.Attempt()), w.settings.Gzip, w.buffer); err != nil {
			return err
		}
	}
	if _, err := w.file.Write(data); err != nil {
		return err
	}
	b.Delivered(records)
	return nil
}

func (w *writer) Stage(b agent.Batch) ([]agent.Staged, error) {
	if w.file == nil {
		return nil, nil
	}
	name, err := w.name.Fill(b, w.settings.Gzip)
	if err != nil {
		return nil, err
	}
	folder, err := checkShared(b, string(w.settings.Dir))
	if err != nil {
		return nil, err
	}
	blanks, blanksErr := w.blanks(b)
	if err := errors.Join(blanksErr, w.file.finish()); err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(note{
		Hidden: []byte(w.hiddenPath(b.Attempt())), Name: name, Folder: folder, Blanks: blanks, SHA256: hex.EncodeToString(w.file.digest.Sum(nil)),
	})
	return []agent.Staged{{Note: encoded, Numbered: len(name) > 1 || len(blanks) > 0}}, err
}

func (w *writer) Cleanup() error {
	if w.file != nil {
		w.file.abandon()
		w.file = nil
	}
	return nil
}

func (*writer) Publish(_ context.Context, staged agent.Staged) (agent.Delivery, error) {
	var n note
	if err := json.Unmarshal(staged.Note, &n); err != nil {
		return agent.Delivery{}, err
	}
	hidden := string(n.Hidden)
	final := filepath.Join(filepath.Dir(hidden), n.Name.Numbered(staged.Sequence))
	delivery := agent.Delivery{Location: final, SHA256: n.SHA256}
	if len(n.Blanks) > 0 {
		if err := fillBlanks(hidden, n.Blanks, staged.Sequence); err != nil {
			return delivery, err
		}
		// After a crash the file may have its name already, or have been taken away.
		if delivery.SHA256, _ = durable.Checksum(hidden); delivery.SHA256 == "" {
			delivery.SHA256, _ = durable.Checksum(final)
		}
	}
	switch err := durable.Rename(hidden, final); {
	case errors.Is(err, fs.ErrExist):
		return delivery, fmt.Errorf("cannot publish %s, since a file of that name exists; move that file away and run again", final)
	case errors.Is(err, fs.ErrNotExist):
		// Only the rename takes the hidden file away, so it was done before a crash.
		// If the whole folder is gone, though, it may just not be mounted.
		if err := errors.Join(durable.Sync(filepath.Dir(final)), checkSame(filepath.Dir(final), n.Folder)); err != nil {
			return delivery, fmt.Errorf("cannot publish %s: %w; bring the folder back and run again", final, err)
		}
	case err != nil:
		return delivery, err
	}
	return delivery, nil
}

// Folder implements [agent.DiskUser].
func (w *writer) Folder() agent.Path { return w.settings.Dir }

func (w *writer) Discard(_ context.Context, lost agent.Attempt) error {
	path := w.hiddenPath(lost)
	if _, err := os.Lstat(path); err != nil {
		return nil //nolint:nilerr // what cannot be found was not staged here
	}
	return os.Remove(path)
}
