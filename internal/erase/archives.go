package erase

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/klauspost/compress/zstd"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/durable"
	"github.com/weir/weir/internal/record/compression"
	"github.com/weir/weir/internal/record/standin"
)

// archived matches what an archive agent names a file in its folder: a day, and a checksum.
var archived = regexp.MustCompile(`^(/.*)/\d{4}-\d\d-\d\d/[0-9a-f]{64}\.zst$`)

// draftSuffix ends the name of an archive's next version. A crash leaves the old one, so the next erasure reuses the draft.
const draftSuffix = ".erasing"

// noteArchives leaves out delivered files, which have a checksum in the audit.
func (e *erasure) noteArchives(a batch.Audit) {
	for _, output := range a.Outputs {
		if parts := archived.FindStringSubmatch(output.Location); parts != nil && output.SHA256 == "" {
			e.archiveDirs[parts[1]] = true
		}
	}
}

// eraseArchives reads whole folders, since a file may outlast its audit.
func (e *erasure) eraseArchives(ctx context.Context) error {
	holding := map[string]bool{}
	for _, dir := range slices.Sorted(maps.Keys(e.archiveDirs)) {
		if err := e.searchArchive(ctx, dir, holding); err != nil {
			return err
		}
	}
	e.count(archives, len(holding))
	if e.dry || len(holding) == 0 {
		return nil
	}
	err := e.eachAudit(ctx, func(a batch.Audit) error {
		if !slices.ContainsFunc(a.Outputs, func(o batch.Output) bool { return holding[o.Location] }) {
			return nil
		}
		return e.noteBatches(ctx, a.TxnID)
	})
	if err != nil {
		return err
	}
	for path := range holding {
		if err := e.rewriteArchived(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (e *erasure) searchArchive(ctx context.Context, dir string, holding map[string]bool) error {
	if _, err := os.Stat(dir); err != nil && e.InCluster {
		e.leave("the control service cannot reach the archive %s; mount it there", dir)
		return nil
	}
	// With the slash, a folder that is a link is followed.
	return filepath.WalkDir(dir+"/", func(path string, _ fs.DirEntry, err error) error {
		if err == nil && archived.MatchString(path) {
			var found standin.Found
			if found, err = e.copyArchived(io.Discard, path); found.Any() {
				holding[path] = true
			} else if err == nil {
				err = e.searchArchived(path)
			}
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			delete(holding, path)
			e.leave("%s cannot be searched: %v; fix or remove it", path, err)
		}
		return context.Cause(ctx)
	})
}

func (e *erasure) copyArchived(to io.Writer, path string) (standin.Found, error) {
	file, err := os.Open(path)
	if err != nil {
		return standin.Found{}, err
	}
	defer file.Close()
	return e.copyBare(to, compression.NewReader("zstd", file))
}

// searchArchived is for a source that was archived as it came.
func (e *erasure) searchArchived(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	within, err := e.searchWrapped(compression.NewReader("zstd", file))
	if err == nil && within != holdsNothing {
		e.leave("the archived %s %s; remove it", path, within)
	}
	return err
}

// rewriteArchived keeps the file's name, by which the audit knows it.
func (e *erasure) rewriteArchived(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	draft, err := durable.Create(path + draftSuffix)
	if err != nil {
		return err
	}
	defer os.Remove(draft.Path())
	defer draft.Abandon()
	if err := os.Chmod(draft.Path(), info.Mode()); err != nil {
		return err
	}
	compressor, _ := zstd.NewWriter(draft, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest)) // the options are valid
	_, err = e.copyArchived(compressor, path)
	if err := errors.Join(err, compressor.Close(), draft.Finish()); err != nil {
		return err
	}
	if err := os.Rename(draft.Path(), path); err != nil {
		return err
	}
	return durable.Sync(filepath.Dir(path))
}
