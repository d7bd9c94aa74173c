package main

import (
	"bytes"
	"context"
	"embed"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/bench/workload"
	"github.com/weir/weir/deploy/local"
)

//go:embed peers/rate-calls.*
var jobs embed.FS

// tool does the job in a folder that holds in/ and rates.csv, and leaves its result in out/.
type tool struct {
	program string
	// module is the one that a program in Python needs.
	module string
	// prepare writes what else the job needs, and returns the program's arguments.
	prepare func(dir string) (args []string, err error)
	// stdout is the file in that folder for what the program prints.
	stdout string
	// checkReport, if set, compares that file with what a workload expects.
	checkReport func(workloadDir, stdout string) error
}

func (t tool) isInstalled() bool {
	_, err := exec.LookPath(t.program)
	return err == nil && (t.module == "" || exec.CommandContext(context.Background(), t.program, "-c", "import "+t.module).Run() == nil)
}

func (t tool) run(ctx context.Context, source, dir string) (usage, error) {
	args, err := t.prepare(dir)
	if err != nil {
		return usage{}, err
	}
	used, err := measure(ctx, dir, t.stdout, append([]string{t.program}, args...))
	if err == nil && t.checkReport != nil {
		err = t.checkReport(source, filepath.Join(dir, t.stdout))
	}
	return used, err
}

func newWeir(binary, workflow string) (tool, error) {
	_, err := exec.LookPath(binary)
	if err != nil {
		err = fmt.Errorf("%w; run make bench, or set -weir", err)
	}
	return tool{
		program: binary,
		prepare: func(string) ([]string, error) {
			return []string{"run", workflow, "--var", "in=in", "--var", "rates=rates.csv", "--var", "out=out", "--data", "data", "--json"}, nil
		},
		stdout:      "report.json",
		checkReport: checkCounts,
	}, err
}

func (t tool) onOneCore() tool {
	pinned := t
	pinned.program, pinned.prepare = "taskset", func(dir string) ([]string, error) {
		args, err := t.prepare(dir)
		return append([]string{"--cpu-list", "0", t.program}, args...), err
	}
	return pinned
}

func checkCounts(workloadDir, stdout string) error {
	want, wantErr := workload.Expected(workloadDir)
	printed, err := os.ReadFile(stdout)
	if err := errors.Join(wantErr, err); err != nil {
		return err
	}
	var got workload.Counts
	if err := json.Unmarshal(printed, &got); err != nil || got != want {
		return fmt.Errorf("expected the counts %+v, but the run printed %s", want, printed)
	}
	return nil
}

// copier reads the input, and durably writes the result that the workload came with.
var copier = tool{
	program: "sh",
	prepare: func(string) ([]string, error) {
		return []string{"-c", "cat in/* >/dev/null && cat in/../expected.csv >out/rated.csv && sync out/rated.csv"}, nil
	},
	stdout: "log",
}

var duckDB = tool{
	program: "duckdb",
	prepare: func(dir string) ([]string, error) {
		const job = "rate-calls.sql"
		return []string{"-f", job}, writeJob(dir, job)
	},
	stdout: "log",
}

// clickHouse is its embedded build, chdb.
var clickHouse = tool{
	program: "python3",
	module:  "chdb",
	prepare: func(dir string) ([]string, error) {
		const job = "rate-calls.clickhouse.sql"
		return []string{"-c", "import chdb, sys; chdb.query(open(sys.argv[1]).read())", job}, writeJob(dir, job)
	},
	stdout: "log",
}

var polars = tool{
	program: "python3",
	module:  "polars",
	prepare: func(dir string) ([]string, error) {
		const job = "rate-calls.polars.py"
		return []string{job}, writeJob(dir, job)
	},
	stdout: "log",
}

var miller = tool{
	program: "mlr",
	prepare: func(dir string) ([]string, error) {
		const job = "rate-calls.mlr"
		args := []string{"-S", "--icsv", "--ocsv", "--implicit-csv-header", "put", "-q", "-f", job, "rates.csv"}
		inputs, err := os.ReadDir(filepath.Join(dir, "in"))
		for _, input := range inputs {
			args = append(args, filepath.Join("in", input.Name()))
		}
		return args, errors.Join(err, writeJob(dir, job))
	},
	stdout: "out/rated.csv",
}

var benthos = tool{
	program: "benthos",
	prepare: func(dir string) ([]string, error) {
		const job = "rate-calls.benthos.yaml"
		return []string{"run", job}, errors.Join(writeJob(dir, job), writeBloblangDeck(dir))
	},
	stdout: "log",
}

func writeJob(dir, name string) error {
	job, err := jobs.ReadFile("peers/" + name)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, name), job, 0o600)
}

// writeBloblangDeck formats the deck as a map, with its rates in ten-thousandths.
func writeBloblangDeck(dir string) error {
	deck, err := os.ReadFile(filepath.Join(dir, "rates.csv"))
	if err != nil {
		return err
	}
	rows, err := csv.NewReader(bytes.NewReader(deck)).ReadAll()
	if err != nil {
		return err
	}
	text := []byte("map rate { root = {\n")
	for _, row := range rows[1:] {
		rate := strings.TrimLeft(strings.Replace(row[2], ".", "", 1), "0") // four places, and never zero
		text = fmt.Appendf(text, `%q: {"destination": %q, "rate": %s, "initial": %s, "increment": %s},`+"\n", row[0], row[1], rate, row[3], row[4])
	}
	return os.WriteFile(filepath.Join(dir, "rates.blobl"), append(text, "}.get(this) }\n"...), 0o600)
}

// cluster does the job through one of each service, on servers of its own.
type cluster struct {
	weir, workflow string

	// What the last run has shown.
	bytesPerKey float64
	redisCPU    time.Duration
}

// run times the job from weir start to its end, once the services are ready.
func (c *cluster) run(ctx context.Context, source, dir string) (_ usage, err error) {
	servers, err := local.StartServers(dir, local.KafkaOptions{})
	if err != nil {
		return usage{}, err
	}
	defer func() { err = errors.Join(err, servers.Close()) }()
	stack, err := local.NewStack(ctx, dir, servers, local.StackOptions{Weir: c.weir})
	if err != nil {
		return usage{}, err
	}
	defer stack.Kill()
	if err := stack.Up(ctx, nil); err != nil {
		return usage{}, err
	}
	if said, err := stack.Command(ctx, "deploy", c.workflow).CombinedOutput(); err != nil {
		return usage{}, fmt.Errorf("%w: %s", err, said)
	}

	ledger := redis.NewClient(&redis.Options{Addr: servers.Redis.Address, Password: servers.Redis.Password()})
	defer ledger.Close()
	before, start := ledger.InfoMap(ctx), time.Now()
	printed, err := stack.Command(ctx, "start", "rate-calls", "--wait", "--json", "--var", "in="+filepath.Join(source, "in"),
		"--var", "rates="+filepath.Join(source, "rates.csv"), "--var", "out="+filepath.Join(dir, "out")).Output()
	used, after := usage{Elapsed: time.Since(start)}, ledger.InfoMap(ctx)
	growth := func(section, item string) float64 {
		from, fromErr := strconv.ParseFloat(before.Item(section, item), 64)
		to, toErr := strconv.ParseFloat(after.Item(section, item), 64)
		err = errors.Join(err, fromErr, toErr)
		return to - from
	}
	counts, countsErr := workload.Expected(source)
	c.bytesPerKey = growth("Memory", "used_memory") / float64(counts.Out+counts.Errors)
	c.redisCPU = time.Duration((growth("CPU", "used_cpu_user") + growth("CPU", "used_cpu_sys")) * float64(time.Second))
	report := filepath.Join(dir, "report.json")
	if err := errors.Join(err, countsErr, os.WriteFile(report, printed, 0o600)); err != nil {
		return usage{}, err
	}
	return used, checkCounts(source, report)
}
