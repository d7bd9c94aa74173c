//go:build cluster

package cluster

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/Shopify/toxiproxy/v2"
	"github.com/rs/zerolog"
	"github.com/segmentio/kafka-go"

	"github.com/weir/weir/deploy/local"
	"github.com/weir/weir/pkg/client"
)

// filesPerFault is enough to reach every partition.
const filesPerFault = 6

// resumeLimit is how long after a fault's end the work that it has delayed must go on.
const resumeLimit = 30 * time.Second

// amid brings about a fault while batches are under way, and waits for all of them after it.
func (j *job) amid(name string, fault func()) {
	j.Helper()
	j.feed(filesPerFault / 2)
	for start := time.Now(); time.Since(start) < 3*time.Second; time.Sleep(10 * time.Millisecond) { // they may all pass between two polls
		if batches, _ := j.batches(); len(batches) > 0 {
			break
		}
	}
	j.feed(filesPerFault / 2)
	fault()
	j.resume(name)
}

// resume fails unless a batch is audited, or none is left, within the limit. It logs how
// long all of them took, which docs/reference/performance.md reports.
func (j *job) resume(fault string) {
	j.Helper()
	start := time.Now()
	audited := -1
	j.await(func() error {
		_, sources, err := j.audited()
		if err != nil {
			return err
		}
		if audited < 0 {
			audited = len(sources)
		}
		if len(sources) > audited {
			return nil
		}
		return j.checkIdle()
	})
	resumed := time.Since(start)
	if resumed > resumeLimit {
		j.Errorf("%s: work resumed %.1f s after its end, and the limit is %s", fault, resumed.Seconds(), resumeLimit)
	}
	j.awaitIdle()
	j.Logf("%s: resumed %.1f s and all caught up %.1f s after its end", fault, resumed.Seconds(), time.Since(start).Seconds())
}

func (j *job) awaitCrash(service *local.Service) {
	j.Helper()
	j.await(func() error { return unless(!service.Running(), "%s is still running", service.Name) })
}

func TestKillAtEachStepOfEachService(t *testing.T) {
	t.Parallel()
	for _, crashes := range [][]string{
		{"collector claimed#2", "processor leased#2", "ecs settled#2", "processor in-block#3"},
		{"processor keys-claimed#2", "collector disposed#2", "processor staged#2"},
		{"processor committed#2", "events audited#2", "processor visible#2", "events published#2"},
	} {
		t.Run(crashes[0], func(t *testing.T) {
			t.Parallel()
			j := newJob(t, filesPerFault*len(crashes))
			j.up(nil)
			j.start("--watch")
			for _, crash := range crashes {
				name, point, _ := strings.Cut(crash, " ")
				for _, service := range j.Replicas(name) {
					j.must(service.Stop())
				}
				doomed := j.add(name, "CRASH_AT="+point)
				j.feed(filesPerFault)
				j.awaitCrash(doomed)
				j.add(name)
				j.resume("kill -9 of " + crash)
			}
			j.finish()
		})
	}
}

func TestSmallFilesShareBatchesDespiteAKillBetweenTheirParts(t *testing.T) {
	t.Parallel()
	j := newJob(t, 120)
	j.up(nil)
	j.must(j.Replicas("processor")[0].Stop())
	doomed := j.add("processor", "CRASH_AT=visible#5")
	j.feed(len(j.unfed))
	j.start("--watch")
	j.awaitCrash(doomed)
	j.add("processor")
	j.awaitIdle()
	j.check(false)

	together := map[time.Time]int{}
	for audit, err := range j.api.Audits(j.Context(), client.AuditQuery{}) {
		j.must(err)
		together[audit.Committed]++
	}
	if most := slices.Max(slices.Collect(maps.Values(together))); most < 16 {
		t.Errorf("at most %d files have shared a commit", most)
	}
}

func TestScalingAndKillsAmongSeveral(t *testing.T) {
	t.Parallel()
	j := newJob(t, 4*filesPerFault)
	j.up(nil)
	j.start("--watch")
	workers := []string{"collector", "processor", "ecs", "events"}
	j.amid("scaling up", func() {
		for _, name := range append(workers, workers...) {
			j.must(j.add(name).AwaitReady(j.Context()))
		}
	})
	j.amid("scaling down", func() {
		for _, name := range workers {
			j.must(j.Replicas(name)[0].Stop())
		}
	})
	j.amid("kill -9 of one of each service", func() {
		for _, name := range workers {
			j.Replicas(name)[1].Kill()
		}
		control := j.Replicas("control")[0]
		control.Kill()
		j.must(control.Start())
	})
	j.finish()
	j.must(j.Stop())
}

func TestAProcessorFrozenPastItsLeaseCommitsNothing(t *testing.T) {
	t.Parallel()
	j := newJob(t, 2*filesPerFault)
	// The gate holds a batch that has claimed keys and written output.
	j.edit("workflow.yaml", "  - script:", fmt.Sprintf("  - gate: {account: held, touch: %q, await: %q}\n  - script:", j.path("holding"), j.path("go")))
	j.edit("rate.weir", "func consume(call Asterisk) {", "func consume(call Asterisk) {\n\tif call.accountcode == \"held\" {\n\t\treturn\n\t}")
	j.appendCall(j.unfed[0], "held", "1.1")
	j.expected.In, j.expected.Filtered = j.expected.In+1, j.expected.Filtered+1
	j.up(nil)
	j.start("--watch")
	j.feed(filesPerFault)
	j.awaitFile("holding")
	frozen := j.Replicas("processor")[0]
	frozen.Signal(syscall.SIGSTOP)
	j.must(os.WriteFile(j.path("go"), nil, 0o666))
	j.add("processor")
	j.resume("SIGSTOP of a processor")
	frozen.Signal(syscall.SIGCONT)
	j.await(func() error {
		return unless(strings.Contains(frozen.Log(), "an attempt has ended"), "the frozen processor was not fenced")
	})
	j.finish()
}

func (j *job) awaitFile(name string) {
	j.Helper()
	j.await(func() error { _, err := os.Stat(j.path(name)); return err })
}

// appendCall adds an answered call to a file, which it makes if need be.
func (j *job) appendCall(path, account, id string) {
	j.Helper()
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	j.must(err)
	_, err = fmt.Fprintf(file, `%q,"100","02079460123","out","100","SIP/a","SIP/b","Dial","","2026-03-26 10:00:00","2026-03-26 10:00:05",`+
		`"2026-03-26 10:01:05",65,60,"ANSWERED","DOCUMENTATION","177451920%s",""`+"\n", account, id)
	j.must(err)
	j.must(file.Close())
}

func TestRestartsOfTheServersAndCutConnections(t *testing.T) {
	t.Parallel()
	proxy := func(address *string, listen string) *toxiproxy.Proxy {
		p := toxiproxy.NewProxy(toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop()), listen, listen, *address)
		must(t, p.Start())
		t.Cleanup(p.Stop)
		*address = p.Listen
		return p
	}
	advertised, err := local.FreeAddress()
	must(t, err)
	servers, err := local.StartServers(t.TempDir(), local.KafkaOptions{Advertise: advertised})
	must(t, err)
	t.Cleanup(func() { servers.Close() })
	proxies := []*toxiproxy.Proxy{proxy(&servers.Kafka.Address, advertised)}
	for _, address := range []*string{&servers.Redis.Address, &servers.Postgres.Address} {
		listen, err := local.FreeAddress()
		must(t, err)
		proxies = append(proxies, proxy(address, listen))
	}
	j := newJobOn(t, servers, 6*filesPerFault, local.StackOptions{})
	cut := func(d time.Duration) {
		for _, p := range proxies {
			p.Stop()
		}
		time.Sleep(d)
		for _, p := range proxies {
			j.await(p.Start) // a process that another test is starting holds the old socket until its exec
		}
	}

	var away sync.WaitGroup
	away.Go(func() { cut(3 * time.Second) }) // the services start before their servers
	j.up(map[string]int{"processor": 2})
	away.Wait()
	j.start("--watch")
	for name, server := range map[string]*local.Process{"Kafka": servers.Kafka.Process, "Redis": servers.Redis.Process, "PostgreSQL": servers.Postgres.Process} {
		j.amid("kill -9 and restart of "+name, func() {
			server.Kill()
			time.Sleep(2 * time.Second)
			j.must(server.Start())
		})
	}
	j.amid("connections cut again and again", func() {
		for i := range 30 {
			cut(0)
			time.Sleep(time.Duration(i) * 10 * time.Millisecond)
		}
	})
	j.amid("connections cut for longer than a lease", func() { cut(12 * time.Second) })
	j.finish()
	j.must(j.Stop())
}

func TestEveryMessageDeliveredTwice(t *testing.T) {
	t.Parallel()
	j := newJob(t, 2*filesPerFault)
	j.up(map[string]int{"processor": 2})
	servers, _ := sharedServers()
	brokers, topics := []string{servers.Kafka.Address}, []string{j.Prefix + ".batches", j.Prefix + ".ecs", j.Prefix + ".events"}
	reader := kafka.NewReader(kafka.ReaderConfig{Brokers: brokers, GroupID: j.Prefix + ".echo", GroupTopics: topics, MaxBytes: 8 << 20, MaxWait: 100 * time.Millisecond})
	// The library's own transport is shared with other tests, and its list of topics can be older than these.
	transport := new(kafka.Transport)
	defer transport.CloseIdleConnections()
	writer := &kafka.Writer{
		Addr: kafka.TCP(brokers...), Transport: transport, BatchSize: 1, BatchBytes: 8 << 20, RequiredAcks: kafka.RequireAll,
		Balancer: kafka.BalancerFunc(func(m kafka.Message, _ ...int) int { return int(m.Headers[0].Value[0]) }),
	}
	var echoed sync.Map
	var echoing sync.WaitGroup
	ctx, stop := context.WithCancel(t.Context())
	echoing.Go(func() {
		defer reader.Close()
		defer writer.Close()
		for ctx.Err() == nil {
			if m, err := reader.FetchMessage(ctx); err == nil && len(m.Headers) == 0 {
				again := kafka.Message{Topic: m.Topic, Key: m.Key, Value: m.Value, Headers: []kafka.Header{{Key: "echo", Value: []byte{byte(m.Partition)}}}}
				if err := writer.WriteMessages(ctx, again); err == nil {
					echoed.Store(m.Topic, true)
				} else if ctx.Err() == nil {
					t.Errorf("cannot send a message of %s again: %v", m.Topic, err)
				}
			}
		}
	})
	defer echoing.Wait()
	defer stop()

	j.start("--watch")
	j.feed(filesPerFault)
	j.await(func() error {
		_, found := echoed.Load(topics[2])
		return unless(found, "nothing has been sent twice")
	})
	j.finish()
}

func TestAFolderThatProcessorsDoNotShareIsRefused(t *testing.T) {
	t.Parallel()
	j := newJob(t, 2)
	j.up(nil)
	run := j.start("--watch")
	j.feed(1)
	j.awaitIdle()
	// This is what a processor finds when the storage is not mounted.
	storage := []string{j.out, j.staging()}
	for _, dir := range storage {
		j.must(os.Rename(dir, dir+".mounted"))
	}
	j.feed(1)
	j.awaitMessage(run.ID, "mount the same storage in every processor")
	if visible, _ := filepath.Glob(filepath.Join(j.out, "*.csv")); len(visible) > 0 {
		t.Errorf("delivered to the wrong folder: %v", visible)
	}
	processor := j.Replicas("processor")[0]
	j.must(processor.Stop())
	for _, dir := range storage {
		j.must(os.RemoveAll(dir))
		j.must(os.Rename(dir+".mounted", dir))
	}
	j.must(processor.Start())
	j.finish()
}

func (j *job) awaitMessage(id int64, text string) {
	j.Helper()
	j.await(func() error {
		run, err := j.api.Status(j.Context(), id)
		return unless(strings.Contains(run.Message, text), "the run is %+v: %v", run, err)
	})
}
