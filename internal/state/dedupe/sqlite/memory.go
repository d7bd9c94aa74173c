package sqlite

import (
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
)

// flat is the types that hold no pointer, and so can lie in a file or outside Go's heap.
type flat interface {
	uint64 | slot | bucket | packID | indexFooter
}

func bytesOf[T flat](items []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(items))), len(items)*int(unsafe.Sizeof(items[0])))
}

// allocate takes zeros from the system. In Go's heap, each byte of them would let another byte of garbage pile up.
func allocate[T flat](count int) []T {
	var item T
	memory, err := unix.Mmap(-1, 0, count*int(unsafe.Sizeof(item)), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		// On a goroutine of its own it ends the process, as the heap would, and cancels no batch.
		go panic(fmt.Errorf("no memory for duplicate keys: %w", err))
		select {}
	}
	preferHugePages(memory)
	for at := 0; at < len(memory); at += 4096 { // a page that is read before it is written is mapped twice
		memory[at] = 0
	}
	return unsafe.Slice((*T)(unsafe.Pointer(&memory[0])), count)
}

// free takes what allocate has returned, or nil.
func free[T flat](items []T) {
	if items != nil {
		_ = unix.Munmap(bytesOf(items)) // it fails only for memory that was not mapped
	}
}
