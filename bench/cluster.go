package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/bench/workload"
	"github.com/weir/weir/deploy/local"
)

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
