// Cluster runs what docker-compose.yml describes as local processes, until Ctrl-C.
// Its arguments scale services, as in processor=3. Each start is a new, empty cluster.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"

	"github.com/weir/weir/deploy/local"
)

const instructions = `
%[1]s

Drop calls into the input folder, and they come out rated:
  cp examples/rate-calls/samples/* %[2]s/in/
  ls %[2]s/out/

Talk to the cluster from another terminal:
  export WEIR_SERVER=%[3]s WEIR_TOKEN_FILE=%[4]s
  %[5]s audit

The logs are in %[6]s. Ctrl-C stops everything.
`

func main() {
	var options local.StackOptions
	flag.StringVar(&options.Weir, "weir", "bin/weir", "the weir `program`")
	flag.StringVar(&options.Traces, "traces", "", "the `host:port` of an OTLP/HTTP receiver, such as Jaeger")
	parent := flag.String("dir", ".tools", "the `folder` in which the cluster gets one of its own")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	if err := run(ctx, *parent, flag.Args(), options); err != nil {
		fmt.Fprintln(os.Stderr, "cluster:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, parent string, args []string, options local.StackOptions) (err error) {
	scale, err := parseScale(args)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp(parent, "cluster-")
	if err != nil {
		return err
	}
	fmt.Println("Starting Kafka, Redis and PostgreSQL.")
	servers, err := local.StartServers(dir, local.KafkaOptions{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, servers.Close()) }()
	stack, err := local.NewStack(ctx, dir, servers, options)
	if err != nil {
		return err
	}
	defer stack.Kill()

	fmt.Println("Starting weir's services.")
	if err := stack.Up(ctx, scale); err != nil {
		return err
	}
	started, err := stack.StartExample()
	if err != nil {
		return err
	}
	fmt.Printf(instructions, started, stack.DataDir, stack.Server, stack.TokenFile, options.Weir, dir)
	<-ctx.Done()
	fmt.Printf("\nStopping. The output and the logs stay in %s until you remove it.\n", dir)
	return stack.Stop()
}

func parseScale(args []string) (map[string]int, error) {
	scale := map[string]int{}
	for _, arg := range args {
		name, number, _ := strings.Cut(arg, "=")
		count, err := strconv.Atoi(number)
		if err != nil || count < 1 {
			return nil, fmt.Errorf("%q is not a service and a number, such as processor=3", arg)
		}
		scale[name] = count
	}
	return scale, nil
}
