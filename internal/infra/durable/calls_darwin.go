package durable

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

func renameExclusive(from, to string) error { return unix.RenamexNp(from, to, unix.RENAME_EXCL) }

func createUnseen(_, _ string) (*os.File, error) { return nil, errors.ErrUnsupported }

func writeDirect(*os.File, []byte) (written int) { return 0 }
