//go:build cluster

package connectors

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/Shopify/toxiproxy/v2"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/rs/zerolog"

	"github.com/weir/weir/deploy/local"
	"github.com/weir/weir/e2e/scenario"
	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/crashpoint"
)

const (
	refusedSignIn = "cannot sign in as"
	deleteAtOnce  = "after: delete, renamed_when_complete: true"
)

func (r share) fetch(settings string) []string {
	return []string{fmt.Sprintf("fetch: {connection: it, dir: %s/in, %s}", r.dir, settings), "decode: {format: jsonl, type: Row}"}
}

func (s *site) setUpFetch(r share, settings string) {
	s.setUp(r.profile, append(r.fetch(settings), toFolder...)...)
}

func (s *site) checkNames(r share, folder string, want ...string) {
	s.Helper()
	if got := slices.Sorted(maps.Keys(r.files(folder))); !slices.Equal(got, want) {
		s.Fatalf("expected %q in %s, but found %q", want, folder, got)
	}
}

func (s *site) checkSaid(said string, wanted ...string) {
	s.Helper()
	for _, text := range wanted {
		if !strings.Contains(said, text) {
			s.Errorf("expected %q in: %s", text, said)
		}
	}
}

// behindProxy changes a share's profile to lead through a network that can fail.
func (s *site) behindProxy(r *share) *toxiproxy.Proxy {
	listen, err := local.FreeAddress()
	s.must(err)
	proxy := toxiproxy.NewProxy(toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop()), listen, listen, r.address)
	s.must(proxy.Start())
	s.Cleanup(proxy.Stop)
	r.profile = strings.Replace(r.profile, r.address, listen, 1)
	return proxy
}

func (s *site) addToxic(proxy *toxiproxy.Proxy, kind, attributes string) {
	_, err := proxy.Toxics.AddToxicJson(strings.NewReader(fmt.Sprintf(`{"type": %q, "stream": "downstream", "attributes": {%s}}`, kind, attributes)))
	s.must(err)
}

// manyBytes returns new rows, padded to about size bytes in all.
func (s *site) manyBytes(size int) string {
	return strings.ReplaceAll(asLines(s.newRows(size/1000)), "}", strings.Repeat(" ", 980)+"}")
}

func TestASlowRemoteFileIsOneBatch(t *testing.T) {
	s := newSite(t)
	r := protocols["SFTP"](s)
	const kilobytesASecond, reading = 64, 3 * batch.LeaseTime
	s.addToxic(s.behindProxy(&r), "bandwidth", fmt.Sprint(`"rate": `, kilobytesASecond))
	s.setUpFetch(r, deleteAtOnce)
	r.put("in/slow", s.manyBytes(kilobytesASecond*1000*int(reading.Seconds())))
	began := time.Now()
	watching := s.start("", "run", ".", "--watch")
	took := make(chan time.Duration, 1)
	go func() {
		_ = scenario.AwaitRows(s.path("out"), len(s.rows)) // checkOut tells
		_ = watching.Process.Signal(syscall.SIGINT)        // exits tells
		took <- time.Since(began)
	}()
	// The reading has begun, so that it holds no other test's place.
	t.Parallel()
	if took := <-took; took < reading {
		t.Errorf("the file was read in %v", took)
	}
	s.exits(0, watching)
	if names, _, err := scenario.List(s.path("out")); err != nil || len(names) != 1 {
		t.Errorf("expected the file of one TxnID, but got %q, %v", names, err)
	}
	s.weir("run", ".")
	s.checkNames(r, "in")
	s.checkOut("after a slow read")
	s.checkAudit()
}

func TestFetch(t *testing.T) {
	forEachProtocol(t, func(t *testing.T, open func(*site) share) {
		testCollector(t, func(s *site) origin {
			r := open(s)
			return origin{
				agents: r.fetch(deleteAtOnce), profile: r.profile, secret: r.secret, refusal: refusedSignIn, hints: true,
				put: func(rows []row) error {
					r.put("in/"+rows[0].ID, asLines(rows))
					return nil
				},
				left: func() int { return len(r.files("in")) },
			}
		})
	})
}

func TestFetchMovesMarkedFilesOfAnySizeAndCompression(t *testing.T) {
	forEachProtocol(t, func(t *testing.T, open func(*site) share) {
		t.Parallel()
		s := newSite(t)
		r := open(s)
		s.setUpFetch(r, "match: '*.jsonl', marker: .done, after: move, move_to: "+r.dir+"/old/done")
		var zipped strings.Builder
		zipper := gzip.NewWriter(&zipped)
		_, err := zipper.Write([]byte(asLines(s.newRows(2))))
		s.must(errors.Join(err, zipper.Close()))
		for name, content := range map[string]string{
			"a b#%.jsonl": s.manyBytes(4_000_000), "b.jsonl.gz": zipped.String(), "c.jsonl.zst": string(zstd.EncodeTo(nil, []byte(asLines(s.newRows(2))))), "d.jsonl": "",
		} {
			r.put("in/"+name, content)
			r.put("in/"+name+".done", "")
		}
		r.put("in/half.jsonl", `{"id":`)
		r.put("in/other.txt", "text")
		s.checkSaid(s.weir("run", "."), r.place+"/in/half.jsonl: waiting for its marker")
		r.put("in/b.jsonl.gz", asLines(s.newRows(1)))
		r.put("in/b.jsonl.gz.done", "")
		s.weir("run", ".")
		s.checkOut("after a new file under an old name")
		s.checkNames(r, "in", "half.jsonl", "other.txt")
		s.checkNames(r, "old/done", "a b#%.jsonl", "b.jsonl.gz", "b.jsonl.gz.2", "c.jsonl.zst", "d.jsonl")
	})
}

func TestFetchNamesAGapUntilItIsFilled(t *testing.T) {
	s := newSite(t)
	r := protocols["SFTP"](s)
	s.setUpFetch(r, `renamed_when_complete: true, sequence: '_(\d+)'`)
	r.put("in/lon_001", asLines(s.newRows(1)))
	r.put("in/lon_002", "")
	r.put("in/lon_004", asLines(s.newRows(1)))
	s.checkSaid(s.weir("run", "."), "/in/lon_003 is a gap in the sequence: 1 missing between lon_002 and lon_004")
	s.checkSaid(s.exits(1, s.start("", "audit")), "lon_003 is a gap")
	r.put("in/lon_003", asLines(s.newRows(1)))
	s.weir("run", ".")
	s.weir("audit")
}

func TestFetchReadsOnlyWhatAFileHasGrownBy(t *testing.T) {
	forEachProtocol(t, func(t *testing.T, open func(*site) share) {
		t.Parallel()
		s := newSite(t)
		r := open(s)
		s.setUpFetch(r, "settle: 50ms")
		for _, added := range []int{3, 2, 0} {
			s.newRows(added)
			r.put("in/log", asLines(s.rows))
			s.checkSaid(s.weir("run", ".", "--json"), fmt.Sprintf(`"in":%d,`, added))
		}
		r.put("in/log", asLines(s.newRows(9)))
		s.checkSaid(s.weir("run", "."), "is a new file")
		s.checkOut("after growth and replacement")
	})
}

func TestTheLastRemoteFileIsOnlyDeleted(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	r := protocols["SFTP"](s)
	proxy := s.behindProxy(&r)
	s.setUpFetch(r, deleteAtOnce)
	r.put("in/a", asLines(s.newRows(2)))
	r.put("in/b", asLines(s.newRows(2)))
	s.weir("run", ".")
	r.put("in/c", asLines(s.newRows(2)))
	// Only a crash can stop the run just after the commit. The next finds the connection cut.
	s.exits(-1, s.start(crashpoint.Committed, "run", "."))
	proxy.Stop()
	s.checkSaid(s.exits(1, s.start("", "run", ".")), "has been delivered, but not disposed of", "connection refused")
	s.checkOut("with the connection cut")
	s.checkNames(r, "in", "c")

	s.must(proxy.Start())
	s.checkSaid(s.weir("run", ".", "--json"), `"in":0,`)
	s.checkOut("after the last run")
	s.checkNames(r, "in")
	s.checkAudit()
}

func TestARemoteFileThatDiffersOnlyAtItsEndIsNotDeleted(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	r := protocols["SFTP"](s)
	server, _ := sharedSFTP()
	s.setUpFetch(r, deleteAtOnce)
	put := func(content string) {
		r.put("in/a", content)
		s.must(os.Chtimes(filepath.Join(server.Home, r.dir, "in", "a"), time.Time{}, time.Unix(1e9, 0)))
	}
	start := s.manyBytes(100_000)
	put(start + " \n")
	s.exits(-1, s.start(crashpoint.Committed, "run", "."))
	put(start + "\n\n")
	s.checkSaid(s.weir("run", "."), "in/a: waiting for")
	s.checkNames(r, "in", "a")
}

func TestFetchGoesOnWhereAConnectionBroke(t *testing.T) {
	for _, protocol := range []string{"SFTP", "S3"} { // FTP's data would pass the proxy by
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			r := protocols[protocol](s)
			s.addToxic(s.behindProxy(&r), "limit_data", `"bytes": 400000`)
			s.setUpFetch(r, deleteAtOnce)
			r.put("in/long", s.manyBytes(1_000_000))
			s.weir("run", ".")
			s.checkOut("over connections that break")
		})
	}
}

func TestAServerThatIsNotTrustedEndsEvenARunThatWatches(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	refused := func(r share, cause ...string) {
		t.Helper()
		s.setUpFetch(r, deleteAtOnce)
		said := s.exits(1, s.start("", "run", ".", "--watch"))
		s.checkSaid(said, cause...)
		if strings.Contains(said, "trying again") {
			t.Errorf("it was tried again: %s", said)
		}
	}
	stranger, err := local.NewCertificate(s.dir)
	s.must(err)
	for _, protocol := range []string{"FTPS", "S3"} {
		r := protocols[protocol](s)
		r.profile = r.profile[:strings.Index(r.profile, "ca: ")] + "ca: " + stranger.CAFile + "}"
		refused(r, "certificate signed by unknown authority")
	}
	r := protocols["SFTP"](s)
	server, _ := sharedSFTP()
	otherSecret, otherKey, err := local.NewSSHKey()
	s.must(err)
	for key, cause := range map[string]string{"": "has no host_key", otherKey: "is not the profile's host_key"} {
		changed := r
		changed.profile = strings.Replace(r.profile, server.HostKey, key, 1)
		refused(changed, cause, server.HostKey)
	}
	s.secret = otherSecret
	refused(r, refusedSignIn, "unable to authenticate")
}

func TestFetchTakesArchivesApartInAnySubfolder(t *testing.T) {
	forEachProtocol(t, func(t *testing.T, open func(*site) share) {
		t.Parallel()
		s := newSite(t)
		r := open(s)
		s.setUpFetch(r, "subfolders: true, settle: 1s, after: move, move_to: "+r.dir+"/done")
		repeated := asLines(s.newRows(2))
		several, err := scenario.Zip("a", s.manyBytes(200_000), "b", s.manyBytes(200_000), "c", repeated)
		s.must(err)
		one, err := scenario.Zip("d", asLines(s.newRows(2)))
		s.must(err)
		r.put("in/x/y/several.zip", several[:1000])
		s.weir("run", ".")
		s.checkSaid(s.weir("ecs", "list"), "several.zip")
		r.remove("done/x/y/several.zip")
		r.put("in/one.zip", one)
		r.put("in/x/y/several.zip", several)
		r.put("in/x/c", repeated)
		s.exits(-1, s.start(crashpoint.Committed, "run", "."))
		s.checkNames(r, "in/x/y", "several.zip")
		s.weir("run", ".")
		s.checkNames(r, "in/x/y")
		s.checkNames(r, "done/x/y", "several.zip")
		s.checkOut("after the archives")
		s.must(unless(!strings.Contains(s.weir("ecs", "list"), "several.zip"), "the archive that was cut short is still in ECS"))

		other, err := scenario.Zip("e", asLines(s.newRows(2)))
		s.must(err)
		r.put("in/lost.zip", several[:900])
		s.weir("run", ".")
		r.remove("done/lost.zip")
		r.put("in/lost.zip", other)
		s.weir("run", ".")
		s.checkOut("after another archive of the same name")
		s.checkSaid(s.weir("ecs", "list"), "lost.zip")
		s.checkAudit()
	})
}
