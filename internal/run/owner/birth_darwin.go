package owner

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// birthOf tells a folder from a later one at its path, or returns "".
func birthOf(dir string) string {
	var stat unix.Stat_t
	if unix.Stat(dir, &stat) != nil {
		return ""
	}
	return fmt.Sprint(stat.Ino, " ", stat.Btim.Sec, ".", stat.Btim.Nsec)
}
