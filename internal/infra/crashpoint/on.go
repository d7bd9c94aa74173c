//go:build crashpoints

package crashpoint

import (
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
)

var (
	fatal  = os.Getenv("CRASH_AT")
	visits sync.Map // Point to *atomic.Int64
)

// Reach sends the process SIGKILL if CRASH_AT is "POINT#N" and this is the Nth visit.
func Reach(point Point) {
	count, _ := visits.LoadOrStore(point, new(atomic.Int64))
	if fatal == fmt.Sprintf("%s#%d", point, count.(*atomic.Int64).Add(1)) {
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		select {}
	}
}
