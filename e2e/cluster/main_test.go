//go:build cluster

// Package cluster tests weir's services as docker-compose.yml starts them, as processes
// on real Kafka, Redis and PostgreSQL. With -records 2000000 it uses the full workload.
package cluster

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/weir/weir/deploy/local"
	_ "github.com/weir/weir/pkg/weir" // so that any change to weir voids cached results
)

var (
	records  = flag.Int("records", 24_000, "the size of the workload")
	patience = flag.Duration("patience", 4*time.Minute, "when to end a wait that would otherwise hang")
)

var (
	program string
	// sharedServers serve the tests that do them no harm.
	sharedServers func() (local.Servers, error)
)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "weir-cluster-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	program = filepath.Join(dir, "weir")
	// A -race in GOFLAGS applies to this build too.
	if output, err := exec.Command("go", "build", "-buildvcs=false", "-tags", "crashpoints", "-o", program, "./weir").CombinedOutput(); err != nil {
		panic(string(output))
	}
	var servers local.Servers
	sharedServers = sync.OnceValues(func() (_ local.Servers, err error) {
		servers, err = local.StartServers(dir, local.KafkaOptions{})
		return servers, err
	})
	defer func() { servers.Close() }()
	m.Run()
}
