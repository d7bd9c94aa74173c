//go:build cluster

// Package cluster tests weir's services as docker-compose.yml starts them, as processes
// on real Kafka, Redis and PostgreSQL. With -records 2000000 it uses the full workload.
package cluster

import (
	"flag"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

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
)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "weir-cluster-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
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
		servers, err = local.StartServers(dir, local.KafkaOptions{})
		return servers, err
	})
	defer func() { servers.Close() }()
	m.Run()
}
