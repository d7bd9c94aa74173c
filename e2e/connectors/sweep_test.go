//go:build cluster

package connectors

import (
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/weir/weir/deploy/local"
	"github.com/weir/weir/internal/infra/crashpoint"
)

// setUpUploadVia has the files of in delivered to the folder out, by way of a staging folder.
func (s *site) setUpUploadVia(r share, staging string) {
	const source = "disk: {dir: in, after: delete, settle: 1s}"
	if staging == besideOut {
		s.setUp(r.profile, source, r.upload("name: '{seq}'"))
		return
	}
	// Nothing beside the connection's own folder can be reached.
	s.setUp(strings.Replace(r.profile, r.url, r.dirURL+"/out", 1), source, "upload: {connection: it, dir: ., name: '{seq}'}")
}

// checkDelivered checks the visible files of a folder.
func (s *site) checkDelivered(r share, folder string, want map[string]string) {
	s.Helper()
	got := r.files(folder)
	maps.DeleteFunc(got, func(name, _ string) bool { return strings.HasPrefix(name, ".") })
	if !maps.Equal(got, want) {
		s.Fatalf("expected %q in %s, but found %q", want, folder, got)
	}
}

func (s *site) checkSources(want int) {
	s.Helper()
	left, err := os.ReadDir(s.path("in"))
	s.must(err)
	if len(left) != want {
		s.Fatalf("expected %d sources, but found %v", want, left)
	}
}

// forEachStaging runs a test on a batch that has committed, and waits to be published.
func forEachStaging(t *testing.T, test func(s *site, r share, staging string)) {
	forEachProtocol(t, func(t *testing.T, open func(*site) share) {
		for _, staging := range []string{besideOut, "out"} {
			t.Run(staging, func(t *testing.T) {
				t.Parallel()
				s := newSite(t)
				r := open(s)
				s.setUpUploadVia(r, staging)
				s.write("in/a", "text\n")
				s.exits(-1, s.start(crashpoint.Committed, "run", "."))
				s.must(unless(len(r.staged(staging)) == 1, "expected one staged file in "+staging))
				test(s, r, staging)
			})
		}
	})
}

func TestAnUploadThatIsSweptBeforeItIsPublishedIsDeliveredOnce(t *testing.T) {
	forEachStaging(t, func(s *site, r share, staging string) {
		for name := range r.staged(staging) {
			r.remove(staging + "/" + name)
		}
		// The name is taken, so this run can stage the file again but cannot publish it.
		r.put("out/000001", "another's")
		s.says(s.exits(1, s.start("", "run", ".")), "a file of that name exists")
		s.checkSources(1)
		s.exits(1, s.start("", "audit"))

		r.remove("out/000001")
		for name := range r.files(staging) {
			r.remove(staging + "/" + name)
		}
		s.weir("run", ".")
		s.checkDelivered(r, "out", map[string]string{"000001": "text\n"})
		s.checkSources(0)

		r.remove("out/000001")
		s.weir("run", ".")
		s.checkDelivered(r, "out", nil)
		s.weir("audit")
	})
}

func TestAnUploadOutlastsASwapOfItsFolder(t *testing.T) {
	forEachStaging(t, func(s *site, r share, _ string) {
		r.swap("out", "done")
		s.weir("run", ".")
		s.checkDelivered(r, "out", map[string]string{"000001": "text\n"})
		s.checkDelivered(r, "done", nil)
		s.checkSources(0)
		s.weir("audit")
	})
}

func TestAListingThatIsCutKeepsTheAuditOpen(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	server, err := local.StartPureFTPd(s.dir)
	s.must(err)
	defer server.Close()
	r := s.onFileServer("ftp", func() (*local.FileServer, error) { return server, nil })
	s.setUpFetch(r, "match: '*.jsonl', "+deleteAtOnce)
	// The server lists 10,000 names from each end.
	const others = 10_100
	for i := range others {
		r.put(fmt.Sprint("in/a", i), "")
		r.put(fmt.Sprint("in/z", i), "")
	}
	r.put("in/middle.jsonl", asLines(s.newRows(2)))
	s.says(s.exits(1, s.start("", "run", ".")), "Output truncated")
	s.says(s.exits(1, s.start("", "audit")), "Output truncated")

	for i := range others {
		r.remove(fmt.Sprint("in/a", i))
	}
	s.weir("run", ".")
	s.checkOut("once the folder can be listed")
	s.checkAudit()
}
