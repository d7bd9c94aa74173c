//go:build cluster

package connectors

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/deploy/local"
	"github.com/weir/weir/e2e/scenario"
)

// copyExample makes an example the site's workflow, and returns the content of one of its files.
func (s *site) copyExample(name, file string) string {
	s.must(os.CopyFS(s.dir, os.DirFS("../../examples/"+name)))
	content, err := os.ReadFile(s.path(file))
	s.must(err)
	return string(content)
}

// The sample has a counter with Gigawords, one that wraps without, and a Stop that has none.
func TestRADIUSExampleGivesDailyUsage(t *testing.T) {
	t.Parallel()
	n := newNAS(newSite(t))
	sample := n.copyExample("radius-usage", "sample.txt")
	n.write("system.yaml", "{}")
	n.amend("env: RADIUS_SECRET", "env: SECRET")
	n.amend("grace: 15m", "grace: 30000d") // the sample is of the past, but its sessions are to wait for their Stops
	const day = ",2026-03-27T00:00:00Z,2026-03-28T00:00:00Z,"
	want := []string{"bare" + day + "3000,0,false\n", "giga" + day + "4294967301,70,false\n", "wrap" + day + "4294967396,0,false\n"}
	running := n.start("", "run", ".", "--var", "listen="+n.address, "--json")
	n.await(n.reach)
	send := func(requests string, records int) {
		for request := range strings.SplitSeq(requests, "\n\n") {
			n.must(n.sendWhileUp(request))
		}
		n.await(func() error { // until all has been folded and closed
			said := n.weir("audit", "--by", "workflow", "--json")
			return unless(strings.Contains(said, fmt.Sprintf(`"in":%d,`, records)) && !strings.Contains(said, "Still open"), said)
		})
		n.await(func() error { return scenario.CheckRows(n.path("out"), want) })
	}
	send(sample, 9)
	send(`Acct-Status-Type = Interim-Update, Acct-Session-Id = "s3", User-Name = "bare", NAS-Identifier = "bng-1", Acct-Session-Time = 200, `+
		`Event-Timestamp = 1774600200, Acct-Input-Octets = 2000`, 10)
	const reused = `Acct-Session-Id = "s3", User-Name = "bare", NAS-Identifier = "bng-1", Acct-Status-Type = `
	want = slices.Insert(want, 1, "bare"+day+"700,0,true\n")
	send(reused+"Start, Event-Timestamp = 1774603600\n\n"+reused+"Stop, Event-Timestamp = 1774603650, Acct-Session-Time = 50, Acct-Input-Octets = 700", 12)
	n.says(n.interrupt(running), `"in":12,`, `"errors":0,`)
	n.must(scenario.CheckRows(n.path("out"), want))
}

// The session has no Start and no Stop, and its grace never ends.
func TestRADIUSExampleDeliversEachDayWhileASessionLasts(t *testing.T) {
	t.Parallel()
	n := newNAS(newSite(t))
	n.copyExample("radius-usage", "sample.txt")
	n.write("system.yaml", "{}")
	n.amend("env: RADIUS_SECRET", "env: SECRET")
	n.amend("grace: 15m", "grace: 30000d")
	running := n.start("", "run", ".", "--var", "listen="+n.address, "--json")
	n.await(n.reach)
	send := func(day, octets int) {
		const update = `Acct-Status-Type = Interim-Update, Acct-Session-Id = "s1", User-Name = "on", NAS-Identifier = "bng-1", ` +
			`Event-Timestamp = %d, Acct-Session-Time = %d, Acct-Input-Octets = %d`
		n.must(n.sendWhileUp(fmt.Sprintf(update, 1774600000+day*86400, 600+day*86400, octets)))
	}
	want := []string{
		"on,2026-03-27T00:00:00Z,2026-03-28T00:00:00Z,1000,0,false\n",
		"on,2026-03-28T00:00:00Z,2026-03-29T00:00:00Z,2000,0,false\n",
		"on,2026-03-29T00:00:00Z,2026-03-29T23:00:00Z,4000,0,false\n",
	}
	send(0, 1000)
	send(1, 3000)
	n.await(func() error { return scenario.CheckRows(n.path("out"), want[:2]) })
	send(2, 7000)
	n.await(func() error { return scenario.CheckRows(n.path("out"), want) })
	n.says(n.interrupt(running), `"in":3,`, `"errors":0,`)
}

func TestAPIExampleGivesHourlyUsageInPostgreSQL(t *testing.T) {
	t.Parallel()
	d := openPostgres(newSite(t))
	d.exec(d.copyExample("api-metering", "schema.sql"))
	d.write("system.yaml", "connections: {billing: "+d.profile+"}")
	sample, err := os.ReadFile(d.path("sample.json"))
	d.must(err)
	address, err := local.FreeAddress()
	d.must(err)
	running := d.start("", "run", ".", "--var", "listen="+address)
	send := func(events, want string) {
		d.await(func() error {
			answer, err := scenario.Post(t.Context(), http.DefaultClient, "http://"+address, events)
			return unless(err == nil && answer.Status == http.StatusOK, fmt.Sprint(answer, err))
		})
		d.await(func() error {
			var got string
			d.must(d.pool.QueryRow(`SELECT coalesce(string_agg(concat_ws(' ', meter, extract(hour FROM window_start AT TIME ZONE 'UTC'), events,
				trim_scale(units), adjusted), '; ' ORDER BY meter, window_start), '') FROM hourly_usage WHERE customer = 'acme'`).Scan(&got))
			return unless(got == want, "the table holds "+got)
		})
	}
	send(string(sample), "gb-hours 9 1 0.125 f; tokens 9 2 1500 f; tokens 10 1 50 f")
	send(strings.Replace(string(sample), `"id": "1"`, `"id": "late"`, 1), "gb-hours 9 1 0.125 f; tokens 9 3 2700 t; tokens 10 1 50 f")
	d.interrupt(running)
}
