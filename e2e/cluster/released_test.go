//go:build cluster

package cluster

import (
	"path/filepath"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/weir/weir/deploy/local"
	"github.com/weir/weir/e2e/scenario"
)

// releasedCluster is a site with a Redis and a database of its own.
type releasedCluster struct {
	*job
	site     *scenario.Site
	servers  local.Servers
	database string
}

func TestAClusterOfTheReleaseOpensWithAllThatWasUnderWay(t *testing.T) {
	t.Parallel()
	site := scenario.NewSite(t, "5582e9f-cluster")
	if *scenario.ReleasedProgram != "" {
		newReleasedCluster(t, site, *scenario.ReleasedProgram).write()
	}
	site.Unpack()
	c := newReleasedCluster(t, site, program)
	c.must(c.servers.Redis.Load(filepath.Join(site.Dir, "redis")))
	c.must(c.servers.Postgres.Load(c.database, filepath.Join(site.Dir, "postgres.sql")))
	c.up(nil)
	site.Check("cluster", clientDir, "START="+site.Dir, "WEIR_SERVER="+c.Server, "WEIR_TOKEN_FILE="+c.TokenFile)
	c.must(c.Stop())
}

func newReleasedCluster(t *testing.T, site *scenario.Site, weir string) *releasedCluster {
	servers, _ := withOwnRedis(t)
	database, err := servers.Postgres.NewDatabase(t.Context())
	must(t, err)
	stack, err := local.NewStack(t.Context(), t.TempDir(), servers, local.StackOptions{Weir: weir, Env: []string{
		"WEIR_PREFIX=released", "WEIR_NAME=released", "WEIR_POSTGRES_URL=" + database, site.System(),
		"WEIR_KAFKA_PARTITIONS=2", "GORACE=atexit_sleep_ms=0 halt_on_error=1",
	}})
	must(t, err)
	c := &releasedCluster{job: &job{T: t, Stack: stack}, site: site, servers: servers, database: database}
	t.Cleanup(c.end)
	return c
}

// write leaves a run that watches, with all its services killed after the second commit.
func (c *releasedCluster) write() {
	c.site.Begin()
	c.site.Feed("published.csv")
	c.up(nil)
	c.weir("deploy", c.site.Usage)
	c.weir("start", "usage", "--watch", "--var", "in="+filepath.Join(c.site.Usage, "in"), "--var", "out="+filepath.Join(c.site.Usage, "out"))
	c.awaitCount("audits", 2) // the second is of the batch that folds the aggregate
	c.must(c.Replicas("processor")[0].Stop())
	doomed := c.add("processor", "CRASH_AT=committed#1")
	c.site.Feed("unpublished.csv")
	c.awaitCrash(doomed)
	c.awaitCount("entries", 2) // Kafka is not kept, so nothing may be left on it
	c.Kill()
	c.must(c.servers.Redis.Save(filepath.Join(c.site.Dir, "redis")))
	c.must(c.servers.Postgres.Save(c.database, filepath.Join(c.site.Dir, "postgres.sql")))
	c.site.Pack()
}

func (c *releasedCluster) awaitCount(rows string, want int) {
	connection, err := pgx.Connect(c.Context(), c.database)
	c.must(err)
	defer connection.Close(c.Context())
	c.await(func() error {
		var count int
		c.must(connection.QueryRow(c.Context(), "SELECT count(*) FROM "+rows).Scan(&count))
		return unless(count >= want, "there are %d of %d %s", count, want, rows)
	})
}
