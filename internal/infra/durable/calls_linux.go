package durable

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

func renameExclusive(from, to string) error {
	return unix.Renameat2(unix.AT_FDCWD, from, unix.AT_FDCWD, to, unix.RENAME_NOREPLACE)
}

// createUnseen makes a file in one folder without a name there, and gives it a name elsewhere.
func createUnseen(dir, path string) (*os.File, error) {
	file, err := os.OpenFile(dir, os.O_WRONLY|unix.O_TMPFILE, 0o666)
	if err != nil {
		return nil, err
	}
	if err := unix.Linkat(unix.AT_FDCWD, fmt.Sprint("/proc/self/fd/", file.Fd()), unix.AT_FDCWD, path, unix.AT_SYMLINK_FOLLOW); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// writeDirect returns how much of data has gone to the disk with no copy in the system's cache. That
// is nothing unless the file system allows it, and data lies at the start of a block in memory and in the file.
func writeDirect(file *os.File, data []byte) (written int) {
	const blockSize = 4096
	if _, err := unix.FcntlInt(file.Fd(), unix.F_SETFL, unix.O_DIRECT); err != nil {
		return 0
	}
	written, _ = file.Write(data[:len(data)/blockSize*blockSize]) // a plain write meets any real fault again
	_, _ = unix.FcntlInt(file.Fd(), unix.F_SETFL, 0)              // or else that one fails
	return written
}
