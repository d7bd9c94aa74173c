//go:build cluster

// Package cluster tests weir's services as docker-compose.yml starts them, as processes
// on real Kafka, Redis and PostgreSQL. With -records 2000000 it uses the full workload.
package cluster

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/weir/weir/bench/workload"
	"github.com/weir/weir/deploy/local"
	"github.com/weir/weir/deploy/local/testbuild"
	_ "github.com/weir/weir/pkg/weir" // so that any change to weir voids cached results
)

var (
	records     = flag.Int("records", 24_000, "the size of the workload")
	hangTimeout = flag.Duration("patience", 4*time.Minute, "when to end a wait that would otherwise hang")
)

var (
	program string
	// clientDir holds the weir that the scripts type. It only calls the API, and starts much sooner without the race detector.
	clientDir string
	// sharedServers serve the tests that do them no harm.
	sharedServers func() (local.Servers, error)
	// sharedDir holds their data, and the workloads.
	sharedDir string
	// workloads holds a function that returns the folder of each, by its number of files.
	workloads sync.Map
)

// workloadOf returns a folder for tests to copy, since each workload takes a second with the race detector.
func workloadOf(files int) (string, error) {
	generate, _ := workloads.LoadOrStore(files, sync.OnceValues(func() (string, error) {
		dir := filepath.Join(sharedDir, fmt.Sprint("workload-", files))
		return dir, workload.Generate(dir, workload.Size{Records: *records, Files: files, Prefixes: min(*records/100, 20_000), Seed: 9})
	}))
	return generate.(func() (string, error))()
}

func TestMain(m *testing.M) {
	var err error
	if sharedDir, err = os.MkdirTemp("", "weir-cluster-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(sharedDir)
	if program, err = testbuild.WeirWithOwnAgents(); err != nil {
		panic(err)
	}
	client, err := testbuild.WeirWithoutRaceDetector()
	if err != nil {
		panic(err)
	}
	clientDir = filepath.Dir(client)
	var servers local.Servers
	sharedServers = sync.OnceValues(func() (_ local.Servers, err error) {
		servers, err = local.StartServers(sharedDir, local.KafkaOptions{})
		return servers, err
	})
	defer func() { servers.Close() }()
	m.Run()
}
