// Package durable changes folders in ways that survive a power cut, and tells whether a
// file has changed.
package durable

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sync/singleflight"
	"golang.org/x/sys/unix"
)

var syncs singleflight.Group

// Sync makes a file, or the names in a folder, durable. Those who ask at the same time share the work.
func Sync(path string) error {
	own := false
	work := func() (any, error) {
		own = true
		return nil, syncAlone(path)
	}
	_, err, _ := syncs.Do(path, work)
	if err == nil && !own { // that one may have begun too early, but the next cannot
		_, err, _ = syncs.Do(path, work)
	}
	return err
}

func syncAlone(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// MakeDir makes a folder and those above it, unless they exist.
func MakeDir(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	parent := filepath.Dir(path)
	if err := MakeDir(parent); err != nil {
		return err
	}
	if err := os.Mkdir(path, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return Sync(parent)
}

// Rename moves a file in one step, but never over another: the error then wraps
// [fs.ErrExist]. If from is missing, it wraps [fs.ErrNotExist].
func Rename(from, to string) error {
	if _, err := os.Lstat(from); err != nil {
		return err
	}
	err := renameExclusive(from, to)
	if errors.Is(err, unix.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		// NFS cannot refuse by itself, which leaves a moment between the check and the rename.
		if _, err = os.Lstat(to); err == nil {
			err = fs.ErrExist
		} else if errors.Is(err, fs.ErrNotExist) {
			err = unix.Rename(from, to)
		}
	}
	if err != nil {
		return &os.LinkError{Op: "rename", Old: from, New: to, Err: err}
	}
	if filepath.Dir(from) == filepath.Dir(to) {
		return syncParent(to)
	}
	return errors.Join(syncParent(to), syncParent(from))
}

// syncParent makes a name durable. If its folder has just been moved away, the name is no longer ours.
func syncParent(path string) error {
	if err := Sync(filepath.Dir(path)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// WriteFile makes a file appear whole, over any other of its name.
func WriteFile(path string, content io.Reader) error {
	draft := path + "-" + rand.Text()
	file, err := os.Create(draft)
	if err != nil {
		return err
	}
	defer os.Remove(draft)
	_, err = io.Copy(file, content)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(draft, path); err != nil {
		return err
	}
	return syncParent(path)
}

// Checksum returns the SHA-256 of a file, in hex.
func Checksum(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	digest := sha256.New()
	if _, err := io.Copy(digest, file); err != nil {
		return "", err
	}
	return hex.EncodeToString(digest.Sum(nil)), nil
}

// Outermost returns the highest of some folders that holds dir, or else dir.
func Outermost(dir string, folders []string) string {
	for _, folder := range folders {
		if strings.HasPrefix(dir, folder+string(filepath.Separator)) {
			dir = folder
		}
	}
	return dir
}
