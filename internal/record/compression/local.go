package compression

import (
	"errors"
	"io"
	"os"
)

// EachSource shows the bytes of a local file or, if that is an archive, of each file in it, with its [Part.Suffix].
func EachSource(path string, goal Goal, see func(suffix string, raw io.Reader, size int64) error) error {
	file, size, err := openSized(path)
	if err != nil {
		return err
	}
	defer file.Close()
	parts, err := Parts(file, size, goal)
	if err == nil && len(parts) == 0 {
		return see("", file, size)
	}
	for i := 0; i < len(parts) && err == nil; i++ {
		err = see(parts[i].Suffix(), parts[i].Open(file), parts[i].Size())
	}
	return err
}

// OpenSource returns the bytes of one of those, by its path and suffix.
func OpenSource(name string, goal Goal) (io.ReadCloser, error) {
	path, suffix := SplitName(name)
	file, size, err := openSized(path)
	if err != nil {
		return nil, err
	}
	switch part, err := FindPart(file, size, goal, suffix); {
	case err != nil:
		return nil, errors.Join(err, file.Close())
	case part != nil:
		return struct {
			io.Reader
			io.Closer
		}{part.Open(file), file}, nil
	}
	return file, nil
}

// openSized gives a pipe the size 0.
func openSized(path string) (*os.File, int64, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, 0, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, 0, errors.Join(err, file.Close())
	}
	return file, info.Size(), nil
}
