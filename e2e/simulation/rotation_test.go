package simulation

import (
	"fmt"
	"os"
	"strings"
)

// rotate renames the log. A writer that holds it open goes on under the new name.
func (w *world) rotate() {
	log := w.named(w.logName())
	if log == nil || !w.exists(log) || log.unfinished() && log.writer == nil {
		return
	}
	w.makeRoom(1)
	w.move(log, w.generation(1))
}

func (w *world) rotateTwice() {
	for range 2 {
		w.appendCalls()
		w.rotate()
	}
	w.appendCalls()
}

func (w *world) rotateAndCompress() {
	if log := w.copyLog(".gz"); log != nil {
		w.tell("rm %s", log.name)
		w.must(os.Remove(w.in(log.name)))
	}
}

func (w *world) copyAndTruncate() {
	if log := w.copyLog(""); log != nil {
		w.tell("truncate %s", log.name)
		w.write(w.in(log.name), nil)
	}
}

// copyLog copies the log to its first generation, unless a write is under way: that would tear a record in two.
func (w *world) copyLog(suffix string) *file {
	log := w.named(w.logName())
	if log == nil || !w.exists(log) || log.unfinished() {
		return nil
	}
	w.makeRoom(1)
	w.tell("copy %s to %s", log.name, w.generation(1)+suffix)
	w.put(w.generation(1)+suffix, log.stream, log.size)
	w.forget(log.name)
	return log
}

// makeRoom moves the nth generation and those after it up by one, as logrotate does.
func (w *world) makeRoom(n int) {
	for _, suffix := range []string{"", ".gz"} {
		if f := w.named(w.generation(n) + suffix); f != nil && w.exists(f) {
			w.makeRoom(n + 1)
			w.move(f, w.generation(n+1)+suffix)
		}
	}
}

func (w *world) generation(n int) string {
	return fmt.Sprint(w.logName(), ".", n)
}

func (w *world) rotated(f *file) bool {
	return strings.HasPrefix(f.name, w.logName()+".")
}
