package sqlite

import "golang.org/x/sys/unix"

// preferHugePages spares each lookup a walk through the page tables, which takes longer than the lookup.
func preferHugePages(memory []byte) {
	_ = unix.Madvise(memory, unix.MADV_HUGEPAGE) // a kernel may have none
}
