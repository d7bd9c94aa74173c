package outfile

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/weir/weir/internal/infra/durable"
	"github.com/weir/weir/pkg/agent"
)

// IDFile holds a random ID in each folder in which files wait. It tells the folder from another
// of the same path, and a sweep of hidden files takes it along.
const IDFile = ".weir-folder"

// Hidden is a local file that waits to be published. It is stored in [agent.Staged.Note].
type Hidden struct {
	// Path is bytes, because it need not be UTF-8.
	Path []byte `json:"hidden"`
	// FolderID is that of its folder, when it was made.
	FolderID string `json:"folder,omitempty"`
}

// Dir returns the folder in which it waits.
func (h Hidden) Dir() string { return filepath.Dir(string(h.Path)) }

// Publish renames the file. The error wraps [fs.ErrExist] if the name is taken, and is an
// [*agent.MissingError] if the file is gone.
func (h Hidden) Publish(final string) error {
	for {
		err := durable.Rename(string(h.Path), final)
		if err == nil || errors.Is(err, fs.ErrExist) {
			return err
		}
		_, statErr := os.Lstat(string(h.Path))
		switch gone := errors.Is(statErr, fs.ErrNotExist); {
		case gone && errors.Is(err, fs.ErrNotExist):
			id, _ := ReadID(h.Dir()) // one that cannot be read is not the same
			return &agent.MissingError{Staged: string(h.Path), Undisturbed: id != "" && id == h.FolderID}
		case gone: // it has its name, but that is not durable yet
			return agent.Outage(err)
		case !errors.Is(err, fs.ErrNotExist):
			return err
		}
		// The consumer has moved the output folder away.
		if err := os.Mkdir(filepath.Dir(final), 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
			return swept(err)
		} else if _, err := os.Stat(filepath.Dir(final)); err != nil {
			return swept(err)
		}
	}
}

// ReadID returns that of a folder.
func ReadID(dir string) (string, error) {
	id, err := os.ReadFile(filepath.Join(dir, IDFile))
	return string(id), err
}

// folderID returns that of a folder, and gives it one unless another processor is quicker.
func folderID(dir string) (string, error) {
	id, err := ReadID(dir)
	if !errors.Is(err, fs.ErrNotExist) {
		return id, err
	}
	id = rand.Text()
	draft := filepath.Join(dir, IDFile+"-"+id)
	defer os.Remove(draft)
	if err = durable.WriteFile(draft, strings.NewReader(id)); err == nil {
		err = durable.Rename(draft, filepath.Join(dir, IDFile))
	}
	if errors.Is(err, fs.ErrExist) {
		return ReadID(dir)
	}
	return id, err
}
