package main

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"time"
)

//go:embed peer.py
var peer string

// tool is a way to decode a file.
type tool struct {
	name string
	// prepare returns the command. It may write in dir, which is empty.
	prepare func(input, dir string) ([]string, error)
	// prints means a line for each record. Other tools print only {"in": count}.
	prints bool
}

// weirRun decodes into records, and drops them.
func (o options) weirRun(format string) tool {
	return tool{name: "weir run", prepare: func(input, dir string) ([]string, error) {
		workflow := fmt.Sprintf("name: bench\nagents: [disk: %q, decode: %q, filter: 'false', encode: jsonl, write: out]", filepath.Dir(input), format)
		return []string{o.weir, "run", dir, "--data", filepath.Join(dir, "data"), "--json"},
			os.WriteFile(filepath.Join(dir, "workflow.yaml"), []byte(workflow), 0o666)
	}}
}

func (o options) weirDecode(args ...string) tool {
	return tool{name: "weir decode, to JSON", prints: true, prepare: func(input, _ string) ([]string, error) {
		return slices.Concat([]string{o.weir, "decode"}, args, []string{input}), nil
	}}
}

func (o options) asn1tools(module string, prints bool) tool {
	name, mode := "asn1tools", "count"
	if prints {
		name, mode = "asn1tools, to JSON", "print"
	}
	return tool{name: name, prints: prints, prepare: func(input, _ string) ([]string, error) {
		return []string{o.python, "-c", peer, module, input, mode}, nil
	}}
}

// usage is what a program took.
type usage struct {
	elapsed, cpu time.Duration
	peakBytes    int64
}

// measure runs the tool, and checks that it found all the records.
func (t tool) measure(ctx context.Context, input string, records int64) (usage, error) {
	dir, err := os.MkdirTemp(filepath.Dir(filepath.Dir(input)), "run-")
	if err != nil {
		return usage{}, err
	}
	args, err := t.prepare(input, dir)
	if err != nil {
		return usage{}, err
	}
	var out tally
	var log bytes.Buffer
	command := exec.CommandContext(ctx, args[0], args[1:]...)
	command.Stdout, command.Stderr = &out, &log
	start := time.Now()
	if err := command.Run(); err != nil {
		return usage{}, fmt.Errorf("%s: %w\n%s", t.name, err, log.Bytes())
	}
	state := command.ProcessState
	used := usage{time.Since(start), state.UserTime() + state.SystemTime(), state.SysUsage().(*syscall.Rusage).Maxrss}
	if runtime.GOOS != "darwin" { // which alone counts in bytes
		used.peakBytes *= 1024
	}
	found := struct{ In, Errors int64 }{In: out.lines}
	if !t.prints {
		err = json.Unmarshal(out.start, &found)
	}
	if err == nil && (found.In != records || found.Errors != 0) {
		err = fmt.Errorf("%s found %d records, %d of them bad, where there are %d", t.name, found.In, found.Errors, records)
	}
	return used, err
}

// tally counts lines and keeps only their start, since on Linux a child's peak memory
// starts from this process's.
type tally struct {
	lines int64
	start []byte
}

func (t *tally) Write(p []byte) (int, error) {
	const kept = 4096
	t.start = append(t.start, p[:min(len(p), kept-len(t.start))]...)
	t.lines += int64(bytes.Count(p, []byte("\n")))
	return len(p), nil
}
