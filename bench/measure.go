package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

// launchCommand is the first argument with which the benchmark starts itself as a launcher.
const launchCommand = "launch"

// usage is what a program took.
type usage struct {
	Elapsed   time.Duration
	PeakBytes int64
}

func (u usage) String() string {
	return fmt.Sprintf("%.1f s, %d MB", u.Elapsed.Seconds(), u.PeakBytes/1e6)
}

// beside describes a run together with how many times as long it took as a yardstick.
func (u usage) beside(yardstick usage) string {
	return fmt.Sprintf("%s, %.1f times as long", u, u.Elapsed.Seconds()/yardstick.Elapsed.Seconds())
}

// with returns the shorter time and the higher peak of two runs.
func (u usage) with(other usage) usage {
	if u.Elapsed == 0 {
		return other
	}
	return usage{min(u.Elapsed, other.Elapsed), max(u.PeakBytes, other.PeakBytes)}
}

// measure runs a command in dir, with its output going to the file stdout there.
//
// On Linux a child's peak memory starts from its parent's, and this process has
// held a whole output in order to check it. So the command is started by a fresh
// copy of this program, which has held nothing.
func measure(ctx context.Context, dir, stdout string, command []string) (usage, error) {
	self, err := os.Executable()
	if err != nil {
		return usage{}, err
	}
	var log bytes.Buffer
	launcher := exec.CommandContext(ctx, self, append([]string{launchCommand, stdout}, command...)...)
	launcher.Dir, launcher.Stderr = dir, &log
	printed, err := launcher.Output()
	if err != nil {
		return usage{}, fmt.Errorf("%w\n%s", err, log.Bytes())
	}
	var used usage
	err = json.Unmarshal(printed, &used)
	return used, err
}

// launch takes a file for the output and then a command, which it runs. It prints the usage.
func launch(args []string) error {
	stdout, err := os.Create(args[0])
	if err != nil {
		return err
	}
	command := exec.CommandContext(context.Background(), args[1], args[2:]...)
	command.Stdout, command.Stderr = stdout, os.Stderr
	start := time.Now()
	if err := errors.Join(command.Run(), stdout.Close()); err != nil {
		return err
	}
	used := usage{time.Since(start), command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss}
	if runtime.GOOS != "darwin" { // which alone counts in bytes
		used.PeakBytes *= 1024
	}
	return json.NewEncoder(os.Stdout).Encode(used)
}
