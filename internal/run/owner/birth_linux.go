package owner

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// birthOf tells a folder from a later one at its path, or returns "". Inodes are soon used again.
func birthOf(dir string) string {
	var stat unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, dir, 0, unix.STATX_INO|unix.STATX_BTIME, &stat) != nil {
		return ""
	}
	return fmt.Sprint(stat.Ino, " ", stat.Btime.Sec, ".", stat.Btime.Nsec)
}
