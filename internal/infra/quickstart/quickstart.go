// Package quickstart puts off a program's first garbage collection until its heap has 10 MB. Importing it is enough.
//
// The libraries' initialisers alone bring the heap close to the 4 MB at which Go would collect. A short
// command then spends a sixth of its time on two or three collections that free next to nothing.
package quickstart

import (
	"os"
	"runtime"
	"runtime/debug"
)

// firstPercent scales the runtime's smallest heap, which is 4 MB at 100.
const firstPercent = 250

// This package imports little, so it is initialised before the libraries that fill the heap.
func init() {
	if os.Getenv("GOGC") != "" {
		return
	}
	usual := debug.SetGCPercent(firstPercent)
	// An object with a pointer is allocated alone, so the first collection frees it.
	runtime.AddCleanup(new(*byte), func(percent int) { debug.SetGCPercent(percent) }, usual)
}
