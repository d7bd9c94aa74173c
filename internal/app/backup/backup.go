// Package backup is the folder that holds a backup: its files, and a manifest that is
// written last and has their checksums. It knows nothing of what is in them.
package backup

import (
	"archive/tar"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/weir/weir/internal/infra/durable"
	"github.com/weir/weir/internal/record/compression"
)

const (
	manifestFile = "manifest.json"
	// layout is the version of the folder's own form.
	layout = 1
)

// Backup is a folder, and its manifest.
type Backup struct {
	Layout int       `json:"layout"`
	Made   time.Time `json:"made"`
	// Prefix and Format are those of a cluster and of its store.
	Prefix string `json:"prefix,omitempty"`
	Format int64  `json:"format,omitempty"`
	// Files holds the SHA-256 of each.
	Files map[string]string `json:"files"`

	dir string
}

// Make makes a folder that does not exist yet, and removes it again unless fill succeeds.
func Make(dir string, fill func(*Backup) error) error {
	if err := durable.MakeDir(filepath.Dir(filepath.Clean(dir))); err != nil {
		return fmt.Errorf("a backup needs a new folder: %w", err)
	}
	if err := os.Mkdir(dir, 0o700); err != nil { // it holds records, and the hashes of passwords
		return fmt.Errorf("a backup needs a new folder: %w", err)
	}
	b := &Backup{Layout: layout, Made: time.Now().UTC(), Files: map[string]string{}, dir: dir}
	if err := fill(b); err != nil {
		return errors.Join(err, os.RemoveAll(dir))
	}
	if err := b.seal(); err != nil {
		return errors.Join(fmt.Errorf("finish the backup: %w", err), os.RemoveAll(dir))
	}
	return nil
}

func (b *Backup) seal() error {
	files, err := os.ReadDir(b.dir)
	if err != nil {
		return err
	}
	for _, file := range files {
		b.Files[file.Name()], err = durable.Checksum(b.Path(file.Name()))
		if err := errors.Join(err, durable.Sync(b.Path(file.Name()))); err != nil {
			return err
		}
	}
	return create(b.Path(manifestFile), func(w io.Writer) error { return json.NewEncoder(w).Encode(b) })
}

func create(path string, fill func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	return errors.Join(fill(file), file.Sync(), file.Close(), durable.Sync(filepath.Dir(path)))
}

// Open returns a backup whose files are as they were made.
func Open(dir string) (*Backup, error) {
	b := &Backup{dir: dir}
	manifest, err := os.ReadFile(b.Path(manifestFile))
	if err := cmp.Or(err, json.Unmarshal(manifest, b)); err != nil {
		return nil, fmt.Errorf("%s is not a whole backup: %w", dir, err)
	}
	if b.Layout > layout {
		return nil, fmt.Errorf("the backup has layout %d, but this weir knows only up to %d; upgrade weir", b.Layout, layout)
	}
	for name, want := range b.Files {
		if got, err := durable.Checksum(b.Path(name)); err != nil || got != want {
			return nil, errors.Join(fmt.Errorf("the backup is damaged: %s is not as it was made", b.Path(name)), err)
		}
	}
	return b, nil
}

// Path returns the place of a file, for whoever writes it without Write.
func (b *Backup) Path(name string) string { return filepath.Join(b.dir, name) }

// Write adds a compressed file.
func (b *Backup) Write(name string, fill func(io.Writer) error) error {
	return create(b.Path(name+".zst"), func(w io.Writer) error {
		compressor, _ := zstd.NewWriter(w) // it refuses only options
		return errors.Join(fill(compressor), compressor.Close())
	})
}

// Read returns the content of a file from Write.
func (b *Backup) Read(name string) (io.ReadCloser, error) {
	file, err := os.Open(b.Path(name + ".zst"))
	if err != nil {
		return nil, err
	}
	return struct {
		io.Reader
		io.Closer
	}{compression.NewReader("zstd", file), file}, nil
}

// CopyOut copies a file that was written at its Path.
func (b *Backup) CopyOut(name, to string) error {
	file, err := os.Open(b.Path(name))
	if err != nil {
		return err
	}
	defer file.Close()
	return copyTo(to, file)
}

func copyTo(path string, content io.Reader) error {
	if err := durable.MakeDir(filepath.Dir(path)); err != nil {
		return err
	}
	return create(path, func(w io.Writer) error { _, err := io.Copy(w, content); return err })
}

// AddFolder adds a folder with all that is in it, unless there is none.
func (b *Backup) AddFolder(name, dir string) error {
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return b.Write(name+".tar", func(w io.Writer) error {
		archive := tar.NewWriter(w)
		return errors.Join(archive.AddFS(os.DirFS(dir)), archive.Close())
	})
}

// CopyOutFolder undoes AddFolder.
func (b *Backup) CopyOutFolder(name, dir string) error {
	content, err := b.Read(name + ".tar")
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer content.Close()
	for archive := tar.NewReader(content); ; {
		header, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
		case !filepath.IsLocal(header.Name):
			err = fmt.Errorf("the backup has a file %q, which is outside its folder", header.Name)
		case header.Typeflag == tar.TypeReg:
			err = copyTo(filepath.Join(dir, header.Name), archive)
		}
		if err != nil {
			return err
		}
	}
}
