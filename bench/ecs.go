package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/weir/weir/bench/workload"
	"github.com/weir/weir/deploy/local"
	"github.com/weir/weir/pkg/client"
)

// ecsRecords is the size of a workload with over a million calls to rate.
const ecsRecords = 1_280_000

// measureECS has every call delivered, as a yardstick. It then has them rejected, searches
// the entries, and replays them: once to measure that, and once with a kill -9 half-way.
func measureECS(ctx context.Context, o options, scratch string) error {
	source, err := generateOnce(scratch, workload.Size{Records: ecsRecords, Files: usualFiles, Prefixes: prefixes, Seed: 1})
	if err != nil {
		return err
	}
	// The second deck keeps the first one's row, or it would be refused as cut short.
	const nowhere = "999999999999999,Nowhere,1,1,1\n"
	deck, err := os.ReadFile(filepath.Join(source, "rates-fixed.csv"))
	if err := errors.Join(err,
		os.WriteFile(filepath.Join(scratch, "none.csv"), []byte("prefix,destination,rate,initial,increment\n"+nowhere), 0o666),
		os.WriteFile(filepath.Join(scratch, "all.csv"), append(deck, nowhere...), 0o666)); err != nil {
		return err
	}
	direct, err := measure(ctx, scratch, "log", []string{
		o.weir, "run", o.workflow, "--var", "in=" + source + "/in", "--var", "rates=all.csv", "--var", "out=direct", "--data", "yardstick",
	})
	if err == nil {
		err = workload.Check(source, filepath.Join(scratch, "direct"), true)
	}
	if err != nil {
		return err
	}
	filled, err := measure(ctx, scratch, "run.json", []string{o.weir, "run", o.workflow, "--var", "in=" + source + "/in", "--var", "rates=none.csv", "--json"})
	if err != nil {
		return err
	}
	var run client.Run
	printed, err := os.ReadFile(filepath.Join(scratch, "run.json"))
	if err := errors.Join(err, json.Unmarshal(printed, &run), os.CopyFS(filepath.Join(scratch, "again"), os.DirFS(filepath.Join(scratch, ".weir")))); err != nil {
		return err
	}
	fmt.Printf("delivering %d records: %s\nrejecting them: %s\n", run.Errors, direct, filled.beside(direct))
	if err := timePages(ctx, o, scratch); err != nil {
		return err
	}

	replay := func(data, out string) []string {
		return []string{o.weir, "ecs", "replay", "--code", "NO_RATE", "--data", data, "--var", "out=" + out, "--var", "rates=all.csv"}
	}
	whole, err := measure(ctx, scratch, "log", replay(".weir", "whole"))
	if err != nil {
		return err
	}
	fmt.Printf("replaying all: %s\n", whole.beside(direct))
	files := delivered(scratch, "whole")
	before, err := killWhen(ctx, scratch, replay("again", "halves"), func() bool { return 2*delivered(scratch, "halves") >= files })
	if err == nil {
		_, err = measure(ctx, scratch, "log", replay("again", "halves"))
	}
	if err := errors.Join(err, workload.Check(source, filepath.Join(scratch, "whole"), true), workload.Check(source, filepath.Join(scratch, "halves"), true)); err != nil {
		return err
	}
	fmt.Printf("killed after %.1f s and run again: each was delivered once\n", before.Seconds())
	return nil
}

func delivered(scratch, out string) int {
	files, _ := filepath.Glob(filepath.Join(scratch, out, "*.csv"))
	return len(files)
}

func killWhen(ctx context.Context, dir string, args []string, due func() bool) (time.Duration, error) {
	command := exec.CommandContext(ctx, args[0], args[1:]...)
	start := time.Now()
	command.Dir = dir
	if err := command.Start(); err != nil {
		return 0, err
	}
	ended := make(chan error, 1)
	go func() { ended <- command.Wait() }()
	for !due() {
		select {
		case err := <-ended:
			return 0, errors.Join(errors.New("the replay ended before it could be killed"), err)
		case <-time.After(10 * time.Millisecond):
		}
	}
	err := command.Process.Kill()
	<-ended
	return time.Since(start), err
}

// timePages prints the slowest of several requests for a page, for each of some filters.
func timePages(ctx context.Context, o options, dir string) error {
	address, err := local.FreeAddress()
	if err != nil {
		return err
	}
	server := exec.CommandContext(ctx, o.weir, "serve", "--listen", address)
	server.Dir = dir
	if err := server.Start(); err != nil {
		return err
	}
	defer func() {
		_ = server.Process.Kill() // it may have ended
		_ = server.Wait()
	}()
	control := &local.Service{Name: "weir serve", URL: "http://" + address}
	if err := awaitReady(ctx, control); err != nil {
		return err
	}

	inputs, _ := filepath.Glob(filepath.Join(dir, "*", "in", "*"))
	for _, filter := range []string{
		"code=NO_RATE", "code=NO_RATE&after=900000", "code=OTHER", "workflow=rate-calls&agent=script", "agent=decode",
		"source=" + filepath.Base(inputs[len(inputs)-1]), "source=other.csv", "from=2100-01-01T00:00:00Z", "state=discarded",
		"where=billsec%3D60", "where=dst%3D1",
	} {
		var slowest time.Duration
		var page client.Page[client.Entry]
		for range o.runs {
			start := time.Now()
			body, err := control.Get(ctx, "/v1/ecs/entries?limit=100&"+filter)
			if err := cmp.Or(err, json.Unmarshal([]byte(body), &page)); err != nil {
				return err
			}
			slowest = max(slowest, time.Since(start))
		}
		fmt.Printf("a page of %3d entries in %4d ms: %s\n", len(page.Items), slowest.Milliseconds(), filter)
	}
	return nil
}

func awaitReady(ctx context.Context, control *local.Service) (err error) {
	for start := time.Now(); time.Since(start) < time.Minute; time.Sleep(20 * time.Millisecond) {
		if _, err = control.Get(ctx, "/readyz"); err == nil {
			return nil
		}
	}
	return fmt.Errorf("weir serve has not become ready: %w", err)
}
