package durable

import (
	"errors"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"
)

// syncEvery is how many bytes may gather before they are sent to the disk.
const syncEvery = 4 << 20

// File is a new file that goes to the disk while it is written, so that Finish has little to wait for.
type File struct {
	file     *os.File
	path     string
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
	return newFile(file, path), nil
}

// CreateVia makes an empty file at path with the group and the rights that it would have at via.
// It fails unless a rename leads from the one to the other.
func CreateVia(via, path string) (*File, error) {
	file, err := createUnseen(filepath.Dir(via), path)
	if err == nil {
		return newFile(file, path), nil
	}
	// Not all file systems can do that, so here the empty file is seen for a moment.
	if file, err = os.Create(via); err != nil {
		return nil, err
	}
	if err := os.Rename(via, path); err != nil {
		_ = os.Remove(via) // it is empty
		return nil, errors.Join(err, file.Close())
	}
	return newFile(file, path), nil
}

func newFile(file *os.File, path string) *File {
	f := &File{file: file, path: path}
	f.early.SetLimit(1)
	return f
}

func (f *File) Write(data []byte) (int, error) {
	n, err := f.file.Write(data)
	f.unsynced += n
	if f.unsynced >= syncEvery && f.early.TryGo(f.file.Sync) {
		f.unsynced = 0
	}
	return n, err
}

// WriteCold is Write for a large buffer that is not to be read soon. To cache that takes the system longer than to store it.
func (f *File) WriteCold(data []byte) (int, error) {
	direct := writeDirect(f.file, data)
	rest, err := f.Write(data[direct:])
	return direct + rest, err
}

// Path returns where the file was made.
func (f *File) Path() string { return f.path }

// Finish makes the file and its name durable, and closes it.
func (f *File) Finish() error {
	return errors.Join(f.early.Wait(), f.file.Sync(), f.file.Close(), syncParent(f.path))
}

// Abandon closes the file, if Finish has not.
func (f *File) Abandon() { _ = f.file.Close() }
