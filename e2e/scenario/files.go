package scenario

import (
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Timeout only ends a test that would otherwise hang.
const Timeout = 2 * time.Minute

// Age makes a file, or all below a folder, look an hour old, so that no run waits for it to settle.
func Age(root string) error {
	then := time.Now().Add(-time.Hour)
	return filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return os.Chtimes(path, then, then)
	})
}

// List returns the names in a folder, which need not exist.
func List(dir string) (visible, hidden []string, err error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, nil
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") {
			hidden = append(hidden, entry.Name())
		} else {
			visible = append(visible, entry.Name())
		}
	}
	return visible, hidden, err
}

// ReadRows returns the sorted lines of a folder's visible files, without CSV's headers.
func ReadRows(dir string) (rows []string, err error) {
	names, _, err := List(dir)
	for _, name := range names {
		content, err := readUnzipped(filepath.Join(dir, name))
		if err != nil {
			return nil, err
		}
		if strings.Contains(name, ".csv") {
			_, content, _ = strings.Cut(content, "\n")
		}
		rows = slices.AppendSeq(rows, strings.Lines(content))
	}
	slices.Sort(rows)
	return rows, err
}

func readUnzipped(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	var reader io.Reader = file
	if filepath.Ext(path) == ".gz" {
		if reader, err = gzip.NewReader(file); err != nil {
			return "", err
		}
	}
	content, err := io.ReadAll(reader)
	return string(content), err
}

// AwaitRows returns once a folder's visible files hold at least n rows.
func AwaitRows(dir string, n int) error {
	for start := time.Now(); time.Since(start) < Timeout; time.Sleep(2 * time.Millisecond) {
		if rows, err := ReadRows(dir); err != nil || len(rows) >= n {
			return err
		}
	}
	return errors.New("the rows did not arrive in " + dir)
}
