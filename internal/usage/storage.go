package usage

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/connect/remote"
	"github.com/weir/weir/internal/infra/durable"
	"github.com/weir/weir/internal/store"
)

// Folder is where a data folder has its Parquet files, unless the system file names another place.
const Folder = "usage"

// canCompact reports whether there is a place for files.
func (k *Keeper) canCompact() bool {
	return k.Data != "" || k.System.Usage.Dir != "" || k.System.Usage.Connection != ""
}

// newFile names one in the folders that DuckDB, Trino and Spark take for partitions.
func (k *Keeper) newFile(scope batch.Scope, output, day string) store.UsageFile {
	file, place := store.UsageFile{ID: rand.Text(), Connection: k.System.Usage.Connection, Day: day}, k.System.Usage.Dir
	switch {
	case file.Connection != "":
	case place == "":
		place = Folder
	case !filepath.IsAbs(place):
		place = filepath.Join(k.System.Dir, place)
	}
	if day == "" {
		day = "__HIVE_DEFAULT_PARTITION__"
	}
	file.Path = path.Join(place, scope.Workflow(), scope.Context(), output, "day="+day, file.ID+".parquet")
	return file
}

func (k *Keeper) localPath(file store.UsageFile) string {
	if filepath.IsAbs(file.Path) {
		return file.Path
	}
	return filepath.Join(k.Data, file.Path)
}

// onServer does work on a file that is on S3.
func (k *Keeper) onServer(file store.UsageFile, work func(*remote.Server, remote.Path) error) error {
	connection, err := k.System.Connection(file.Connection)
	if err != nil {
		return fmt.Errorf("%w; name the system file that has it", err)
	}
	server, err := remote.Open(connection)
	if err != nil {
		return err
	}
	defer server.Close()
	return work(server, remote.Path{Dir: path.Dir(file.Path), Name: path.Base(file.Path)})
}

// hidden returns a file under the name that it has at first. Other tools pass over that, so they never see a row twice.
func hidden(file store.UsageFile) store.UsageFile {
	file.Path = path.Join(path.Dir(file.Path), "."+file.ID)
	return file
}

// reveal gives a file its own name, unless it has that.
func (k *Keeper) reveal(ctx context.Context, file store.UsageFile) (err error) {
	if file.Connection == "" {
		err = durable.Rename(k.localPath(hidden(file)), k.localPath(file))
	} else {
		err = k.onServer(hidden(file), func(s *remote.Server, p remote.Path) error {
			found, err := s.Stat(ctx, p)
			if err != nil {
				return err
			}
			return s.Rename(ctx, found, remote.Path{Dir: p.Dir, Name: path.Base(file.Path)})
		})
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (k *Keeper) put(ctx context.Context, file store.UsageFile, content []byte) error {
	file = hidden(file)
	if file.Connection != "" {
		return k.onServer(file, func(s *remote.Server, p remote.Path) error { return s.Put(ctx, p, bytes.NewReader(content)) })
	}
	if err := durable.MakeDir(filepath.Dir(k.localPath(file))); err != nil {
		return err
	}
	return durable.WriteFile(k.localPath(file), bytes.NewReader(content))
}

func (k *Keeper) remove(ctx context.Context, file store.UsageFile) (err error) {
	if file.Connection != "" {
		remove := func(s *remote.Server, p remote.Path) error { return s.Clear(ctx, p) }
		return errors.Join(k.onServer(hidden(file), remove), k.onServer(file, remove))
	}
	dir := filepath.Dir(k.localPath(file))
	others, _ := os.ReadDir(dir) // it may never have been made
	for _, other := range others {
		if strings.Contains(other.Name(), file.ID) { // a crash may have left its draft
			err = errors.Join(err, os.Remove(filepath.Join(dir, other.Name())))
		}
	}
	_ = os.Remove(dir) // unless the day has more
	return err
}

type content interface {
	io.ReaderAt
	io.Closer
}

type download struct{ *bytes.Reader }

func (download) Close() error { return nil }

// open returns [store.ErrNotFound] for a file that is gone. One on a server is fetched whole.
func (k *Keeper) open(ctx context.Context, file store.UsageFile) (content, int64, error) {
	opened, size, err := k.openAt(ctx, file)
	if errors.Is(err, store.ErrNotFound) { // if it is revealed just now, the search begins again
		return k.openAt(ctx, hidden(file))
	}
	return opened, size, err
}

func (k *Keeper) openAt(ctx context.Context, file store.UsageFile) (opened content, size int64, err error) {
	if file.Connection == "" {
		opened, size, err = openLocal(k.localPath(file))
	} else {
		err = k.onServer(file, func(s *remote.Server, p remote.Path) error {
			found, err := s.Stat(ctx, p)
			if err != nil {
				return err
			}
			whole := s.Read(ctx, found, 0, found.Size)
			defer whole.Close()
			data, err := io.ReadAll(whole)
			opened, size = download{bytes.NewReader(data)}, found.Size
			return err
		})
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = store.ErrNotFound
	}
	return opened, size, err
}

func openLocal(path string) (content, int64, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, 0, err
	}
	file, err := os.Open(path)
	return file, info.Size(), err
}
