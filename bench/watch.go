package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/bench/workload"
)

const watchWorkflow = `name: watch
types:
  Event: { id: string, fresh: bool }
agents:
  - disk: { dir: in, renamed_when_complete: true }
  - decode: { format: csv, type: Event }
  - filter: fresh
  - encode: csv
  - write: out
`

// idleTime is how long a watcher is left alone.
const idleTime = time.Minute

// measureWatch shows what a watcher costs while nothing comes, and how soon it sees each kind of change.
func measureWatch(ctx context.Context, o options, scratch string) error {
	w := &watcher{weir: o.weir, dir: scratch}
	if err := errors.Join(os.Mkdir(w.path(""), 0o777), os.WriteFile(filepath.Join(scratch, "workflow.yaml"), []byte(watchWorkflow), 0o666)); err != nil {
		return err
	}
	for _, files := range []int{20, 20_000, 200_000} {
		for ; w.files < files; w.files++ {
			if err := os.WriteFile(w.path(fmt.Sprint(w.files, ".csv")), fmt.Appendf(nil, "id,fresh\n%07d of those that are old,false\n", w.files), 0o666); err != nil {
				return err
			}
		}
		if _, err := measure(ctx, scratch, "log", []string{o.weir, "run", "."}); err != nil {
			return err
		}
		if err := w.measure(ctx); err != nil {
			return err
		}
	}
	fmt.Println("each record was delivered once")
	return nil
}

type watcher struct {
	weir, dir string
	files     int
	// sent holds the IDs of the records that must have been delivered.
	sent []string
}

func (w *watcher) path(name string) string { return filepath.Join(w.dir, "in", name) }

func (w *watcher) measure(ctx context.Context) error {
	command := exec.CommandContext(ctx, w.weir, "run", ".", "--watch")
	command.Dir = w.dir
	if err := command.Start(); err != nil {
		return err
	}
	defer func() {
		_ = command.Process.Signal(os.Interrupt) // it may have ended
		_ = command.Wait()
	}()
	// A change is followed by a few scans, whose time grows with the files.
	rest := func() { time.Sleep(5*time.Second + time.Duration(w.files)*100*time.Microsecond) }
	rest()
	before, beforeErr := cpuTime(command.Process.Pid)
	time.Sleep(idleTime)
	after, err := cpuTime(command.Process.Pid)
	if err := errors.Join(beforeErr, err); err != nil {
		return err
	}
	fmt.Printf("%d files: %.2f%% of a core while idle", w.files, 100*(after-before).Seconds()/idleTime.Seconds())

	grown, replaced := w.path(fmt.Sprint(w.files-1, ".csv")), w.path(fmt.Sprint(w.files-2, ".csv"))
	for _, change := range []struct {
		name string
		make func(row string) error
	}{
		{"a new file", func(row string) error { return w.upload(w.path(fmt.Sprint("new-", w.files, ".csv")), row) }},
		{"a grown one", func(row string) error { return appendTo(grown, row) }},
		{"a replaced one", func(row string) error { return w.upload(replaced, row) }},
	} {
		id := fmt.Sprint(len(w.sent), " is ", change.name)
		w.sent = append(w.sent, id)
		if err := change.make(id + ",true\n"); err != nil {
			return err
		}
		took, err := w.awaitSent(ctx)
		if err != nil {
			return err
		}
		fmt.Printf("; %s in %.1f s", change.name, took.Seconds())
		rest()
	}
	fmt.Println()
	_, err = w.awaitSent(ctx)
	return err
}

func (w *watcher) upload(path, row string) error {
	if err := os.WriteFile(w.path(".upload"), []byte("id,fresh\n"+row), 0o666); err != nil {
		return err
	}
	return os.Rename(w.path(".upload"), path)
}

func appendTo(path, row string) error {
	file, err := os.OpenFile(path, os.O_APPEND|os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteString(row)
	return errors.Join(err, file.Close())
}

// awaitSent returns how long it takes until just those records are in the output.
func (w *watcher) awaitSent(ctx context.Context) (time.Duration, error) {
	var got []string
	for start := time.Now(); time.Since(start) < time.Minute && ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
		got = nil
		err := workload.EachOutput(filepath.Join(w.dir, "out"), func(cells []string) error {
			got = append(got, cells[0])
			return nil
		})
		slices.Sort(got)
		if err == nil && slices.Equal(got, w.sent) {
			return time.Since(start), nil
		}
	}
	return 0, fmt.Errorf("expected %q, but got %q", w.sent, got)
}

// cpuTime returns what a running process has used so far. It needs Linux.
func cpuTime(pid int) (time.Duration, error) {
	const tick = 10 * time.Millisecond
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return 0, err
	}
	_, afterName, _ := strings.Cut(string(stat), ") ")
	var user, system time.Duration
	_, err = fmt.Sscan(strings.Join(strings.Fields(afterName)[11:13], " "), &user, &system)
	return (user + system) * tick, err
}
