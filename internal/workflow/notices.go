package workflow

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/internal/table"
	"github.com/weir/weir/internal/table/notice"
)

// findNotices resolves a folder, and each notice in it as if the workflow had named that.
func (l *loader) findNotices(path, base string) (table.Folder, error) {
	if path == "" {
		return "", errors.New("folder is empty; it must name a folder")
	}
	folder := l.resolve(path, base)
	own := filepath.Join(l.source, path)
	if base == "" && filepath.IsLocal(path) && isFolder(own) {
		folder = own
	}
	names, _ := listNotices(folder) // whoever reads the table reports it
	for _, name := range names {
		l.resolve(filepath.Join(path, name), base)
	}
	return table.Folder(folder), nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// listNotices leaves out subfolders and stray files.
func listNotices(folder string) (names []string, _ error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, fmt.Errorf("list the notices: %w", err)
	}
	for _, entry := range entries {
		if !notice.IsStray(entry.Name()) && !isFolder(filepath.Join(folder, entry.Name())) {
			names = append(names, entry.Name())
		}
	}
	return names, nil
}

// noticesAtOnce is how many files are read or waited for together, so that their waits overlap.
const noticesAtOnce = 64

// eachNotice does work on the files that listNotices has named, and returns the first error.
func eachNotice(folder string, names []string, work func(i int, path string) error) error {
	var group errgroup.Group
	group.SetLimit(noticesAtOnce)
	for i, name := range names {
		group.Go(func() error { return work(i, filepath.Join(folder, name)) })
	}
	return group.Wait()
}

// readNotices returns the content of a table that is a folder.
func readNotices(ctx context.Context, folder string, read fileReader) ([]byte, error) {
	names, err := listNotices(folder)
	if err != nil {
		return nil, err
	}
	files := make([]notice.File, len(names))
	err = eachNotice(folder, names, func(i int, path string) (err error) {
		files[i].Name = names[i]
		files[i].Content, err = read(ctx, path)
		return err
	})
	if err != nil {
		return nil, err
	}
	return notice.Bundle(files), nil
}
