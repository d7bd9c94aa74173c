package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/bench/workload"
)

const (
	// keptRuns of the workload's size are kept, with a day for each file.
	keptRuns, daysPerRun = 10, 3
	accounts             = 5000
)

const keptWorkflow = `name: kept
amounts: [billed_seconds, charge]
types:
  Call: { id: string, account: string, caller: string, callee: string, start_utc: time, billed_seconds: int, destination: string, charge: decimal(4) }
agents:
  - disk: { dir: in, renamed_when_complete: true, after: delete }
  - decode: { format: csv, type: Call }
  - encode: csv
  - write: out
`

// measureFind measures what keeping the usage costs the main job, and then compacts and searches ten times its records.
func measureFind(ctx context.Context, o options, scratch string) error {
	if err := measureKeeping(ctx, o, scratch); err != nil {
		return err
	}
	dir := filepath.Join(scratch, "kept")
	callee, sums, err := keepCalls(ctx, o, dir)
	if err != nil {
		return err
	}
	compacting, err := measure(ctx, dir, "log", []string{o.weir, "prune"})
	if err != nil {
		return err
	}
	fmt.Printf("compacting %d records: %s\n", keptRuns*o.records, compacting)
	const files = `'.weir/usage/**/*.parquet'`
	return errors.Join(
		compareSearch(ctx, o, dir, "finding one number", []string{"--where", "callee=" + callee},
			`SELECT * FROM `+files+` WHERE callee = '`+callee+`'`, func(rows string) bool { return strings.Count(rows, ","+callee+",") == 1 }),
		compareSearch(ctx, o, dir, "summing a month by account", []string{"--from", "2025-11-01", "--to", "2025-12-01", "--by", "account", "--sum", "charge"},
			`SELECT account, sum(charge) AS charge, count(*) AS records FROM `+files+` WHERE day >= '2025-11-01' AND day < '2025-12-01' GROUP BY 1 ORDER BY 1`,
			func(rows string) bool { return rows == sums }))
}

func measureKeeping(ctx context.Context, o options, scratch string) error {
	source, err := generateOnce(scratch, workload.Size{Records: o.records, Files: usualFiles, Prefixes: prefixes, Seed: 1})
	if err != nil {
		return err
	}
	with := rating{o.weir, o.workflow, source, filepath.Join(scratch, "with")}
	without := rating{o.weir, filepath.Join(scratch, "unkept"), source, filepath.Join(scratch, "without")}
	if err := copyWith(o.workflow, without.workflow, "usage: { off: true }\n"); err != nil {
		return err
	}
	var costs []float64
	for range 3 * o.runs {
		kept, keptErr := with.afresh(ctx, "rates.csv")
		unkept, unkeptErr := without.afresh(ctx, "rates.csv")
		if err := errors.Join(keptErr, unkeptErr); err != nil {
			return err
		}
		costs = append(costs, 100*(kept.Elapsed.Seconds()/unkept.Elapsed.Seconds()-1))
	}
	slices.Sort(costs)
	fmt.Printf("keeping the usage costs the main job %.0f%% (from %.0f to %.0f%%)\n", costs[len(costs)/2], costs[0], costs[len(costs)-1])
	return nil
}

// keepCalls delivers a month of calls. It returns a number that was called once, and the sums by account as CSV.
func keepCalls(ctx context.Context, o options, dir string) (callee, sums string, _ error) {
	err := errors.Join(os.MkdirAll(filepath.Join(dir, "in"), 0o777), os.WriteFile(filepath.Join(dir, "workflow.yaml"), []byte(keptWorkflow), 0o666))
	random, perDay := rand.New(rand.NewPCG(1, 0)), o.records/daysPerRun+1
	var charges, records [accounts]int
	for day := 0; err == nil && day < keptRuns*daysPerRun; day++ {
		content := []byte("id,account,caller,callee,start_utc,billed_seconds,destination,charge\n")
		for i := range perDay {
			at := time.Date(2025, time.November, 1+day, 0, 0, i*86400/perDay, 0, time.UTC)
			account, seconds, prefix := random.IntN(accounts), 1+random.IntN(900), random.IntN(300)
			number, charge := fmt.Sprint(440_000_000_000+random.Int64N(9_000_000_000)), seconds*(1+prefix%40)
			if day == 17 && i == perDay/2 {
				callee = "450000000001"
				number = callee
			}
			charges[account] += charge
			records[account]++
			content = fmt.Appendf(content, "%d.%d,acct-%04d,0207%07d,%s,%s,%d,Destination %d,%d.%04d\n",
				at.Unix(), i, account, account*100+random.IntN(100), number, at.Format(time.RFC3339), seconds, prefix, charge/10000, charge%10000)
		}
		err = os.WriteFile(filepath.Join(dir, "in", fmt.Sprint(day, ".csv")), content, 0o666)
		if err == nil && day%daysPerRun == daysPerRun-1 {
			_, err = measure(ctx, dir, "log", []string{o.weir, "run", "."})
			err = errors.Join(err, removeOutput(filepath.Join(dir, "out")))
		}
	}
	expected := bytes.NewBufferString("account,charge,records\n")
	for account, charge := range charges {
		fmt.Fprintf(expected, "acct-%04d,%d.%04d,%d\n", account, charge/10000, charge%10000, records[account])
	}
	return callee, expected.String(), err
}

func removeOutput(dir string) error {
	files, err := filepath.Glob(filepath.Join(dir, "*.csv"))
	for _, file := range files {
		err = errors.Join(err, os.Remove(file))
	}
	return err
}

// compareSearch runs a search by weir and by DuckDB in turns, and checks what each prints.
func compareSearch(ctx context.Context, o options, dir, title string, flags []string, query string, isRight func(string) bool) error {
	commands := [][]string{append([]string{o.weir, "find", "--csv"}, flags...)}
	if program, err := exec.LookPath(duckDB.program); err == nil {
		commands = append(commands, []string{program, "-csv", "-c", query})
	}
	best := make([]usage, len(commands))
	for turn := range 3 * o.runs * len(commands) {
		i := turn % len(commands)
		used, err := measure(ctx, dir, "found", commands[i])
		found, readErr := os.ReadFile(filepath.Join(dir, "found"))
		if err := errors.Join(err, readErr); err != nil {
			return err
		}
		if !isRight(strings.ReplaceAll(string(found), "\r", "")) {
			return fmt.Errorf("%s: %s has printed something else: %.300s", title, commands[i][0], found)
		}
		best[i] = best[i].with(used)
	}
	fmt.Printf("%s: %d ms, %d MB", title, best[0].Elapsed.Milliseconds(), best[0].PeakBytes/1e6)
	if len(best) == 1 {
		fmt.Println("; DuckDB is not on the PATH")
		return nil
	}
	fmt.Printf(", or %.2f times DuckDB's %d ms\n", best[0].Elapsed.Seconds()/best[1].Elapsed.Seconds(), best[1].Elapsed.Milliseconds())
	return nil
}
