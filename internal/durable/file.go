package durable

import (
	"errors"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"
)

// syncEvery is how many bytes may gather before they are sent to the disk.
const syncEvery = 16 << 20

// File is a new file that goes to the disk while it is written, so that Finish has little to wait for.
type File struct {
	file     *os.File
	unsynced int
	// early keeps the errors of those syncs, since the system reports each only once.
	early errgroup.Group
}

// Create makes an empty file.
func Create(path string) (*File, error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	f := &File{file: file}
	f.early.SetLimit(1)
	return f, nil
}

func (f *File) Write(data []byte) (int, error) {
	n, err := f.file.Write(data)
	if f.unsynced += n; f.unsynced >= syncEvery && f.early.TryGo(f.file.Sync) {
		f.unsynced = 0
	}
	return n, err
}

// Finish makes the file and its name durable, and closes it.
func (f *File) Finish() error {
	return errors.Join(f.early.Wait(), f.file.Sync(), f.file.Close(), Sync(filepath.Dir(f.file.Name())))
}

// Abandon closes the file, if Finish has not.
func (f *File) Abandon() { _ = f.file.Close() }
