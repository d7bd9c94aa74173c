package diameter

import "sync/atomic"

// maxIdle is about a workflow's default queue_limit.
const maxIdle = 2048

// workers runs each task at once, on a goroutine that has ended an earlier one if there is any.
// A new goroutine would grow its stack for each request, which takes longer than to read that.
type workers struct {
	tasks chan func()
	idle  atomic.Int64
}

func newWorkers() *workers { return &workers{tasks: make(chan func())} }

func (w *workers) run(task func()) {
	select {
	case w.tasks <- task:
	default:
		go w.work(task)
	}
}

func (w *workers) work(task func()) {
	for ; task != nil; task = w.await() {
		task()
	}
}

// await returns nil if its goroutine is needed no more.
func (w *workers) await() func() {
	defer w.idle.Add(-1)
	if w.idle.Add(1) > maxIdle {
		return nil
	}
	return <-w.tasks
}

func (w *workers) close() { close(w.tasks) }
