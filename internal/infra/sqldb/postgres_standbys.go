package sqldb

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/infra/retry"
)

// standbyCheckEvery is how long a check that has passed holds.
const standbyCheckEvery = 2 * time.Second

// standbysOption of the URL is not sent to the server, since a pooler would refuse it.
const standbysOption = "weir.standbys"

// unawaitedStandby names one that no commit waits for. It reads only what any user may see. A
// sender with a database feeds a subscriber, and the named programs take backups.
const unawaitedStandby = `SELECT r.application_name FROM pg_stat_replication r JOIN pg_stat_activity a USING (pid)
	WHERE a.datid IS NULL AND r.application_name !~ '^(pg_basebackup|pg_receivewal|barman_)'
	AND current_setting('synchronous_standby_names') = ''
	AND current_setting('weir.standbys', true) IS DISTINCT FROM 'never_promoted' LIMIT 1`

// standbyCheck holds writes back while a failover could lose them.
type standbyCheck struct {
	waived bool
	passed atomic.Pointer[time.Time]
}

func (c *standbyCheck) run(ctx context.Context, db *DB) error {
	if last := c.passed.Load(); c.waived || last != nil && time.Since(*last) < standbyCheckEvery {
		return nil
	}
	var name string
	found, err := db.Read(ctx).Get([]any{&name}, unawaitedStandby)
	if err != nil {
		return err
	}
	if found {
		return retry.Transient(fmt.Errorf("postgres: commits do not wait for the standby %q, so a failover could lose ECS entries and audits; "+
			"run ALTER SYSTEM SET synchronous_standby_names = '*' and SELECT pg_reload_conf(), "+
			"or add weir.standbys=never_promoted to WEIR_POSTGRES_URL if none ever takes over", name))
	}
	c.passed.Store(new(time.Now()))
	return nil
}
