//go:build cluster

package connectors

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"

	"github.com/weir/weir/internal/infra/crashpoint"
)

func (r share) upload(settings string) string {
	return fmt.Sprintf("upload: {connection: it, dir: %s/out, %s}", r.dir, settings)
}

// besideOut is where the files for the folder out wait.
const besideOut = ".weir-out"

// staged returns the hidden files in a folder, but for the one that holds its ID.
func (r share) staged(folder string) map[string]string {
	files := r.files(folder)
	maps.DeleteFunc(files, func(name, _ string) bool { return !strings.HasPrefix(name, ".") || name == ".weir-folder.tmp" })
	return files
}

func TestUpload(t *testing.T) {
	forEachProtocol(t, func(t *testing.T, open func(*site) share) {
		testForwarder(t, func(s *site) destination {
			r := open(s)
			return destination{
				agents: []string{"encode: jsonl", r.upload("name: '{seq}.{ext}'")}, profile: r.profile, secret: r.secret, refusal: refusedSignIn,
				visible: func() (rows []row) {
					for name, content := range r.files("out") {
						if !strings.HasPrefix(name, ".") {
							rows = append(rows, s.parseRows(content)...)
						}
					}
					return rows
				},
				litter: func() (hidden []string) {
					for name := range r.files("out") {
						if strings.HasPrefix(name, ".") {
							hidden = append(hidden, name)
						}
					}
					return slices.AppendSeq(hidden, maps.Keys(r.staged(besideOut)))
				},
			}
		})
	})
}

func TestUploadNeitherRepeatsNorReplacesAFile(t *testing.T) {
	forEachProtocol(t, func(t *testing.T, open func(*site) share) {
		t.Parallel()
		s := newSite(t)
		r := open(s)
		s.setUp(r.profile, "disk: in", r.upload("name: '{seq}', gzip: true"))
		s.write("in/a", "first")
		s.exits(-1, s.start(crashpoint.Visible, "run", "."))
		r.remove("out/000001.gz")
		r.put("out/000002.gz", "another's")
		// It is larger than what is held in memory, and than one part of an object.
		large := make([]byte, 9<<20)
		_, _ = rand.Read(large) // it never fails
		s.write("in/b", string(large))
		s.checkSaid(s.exits(1, s.start("", "run", ".")), r.place+"/out/000002.gz, since a file of that name exists")
		if kept := r.files("out")["000002.gz"]; kept != "another's" {
			t.Fatalf("the other file now has %d bytes", len(kept))
		}

		r.remove("out/000002.gz")
		s.weir("run", ".")
		s.checkNames(r, "out", "000002.gz")
		delivered := r.files("out")["000002.gz"]
		unzipper, err := gzip.NewReader(strings.NewReader(delivered))
		s.must(err)
		if content, err := io.ReadAll(unzipper); err != nil || !bytes.Equal(content, large) {
			t.Errorf("got %d other bytes: %v", len(content), err)
		}
		s.checkSaid(s.weir("audit", "--json"), r.place+"/out/000001.gz", fmt.Sprintf("%x", sha256.Sum256([]byte(delivered))))
	})
}

func TestUploadPutsTheSequenceNumberIntoAHeader(t *testing.T) {
	forEachProtocol(t, func(t *testing.T, open func(*site) share) {
		t.Parallel()
		s := newSite(t)
		r := open(s)
		s.write("ledger.yaml", `kind: fixed
records:
  Header: {role: header, fields: {kind: {width: 1, value: H}, number: {type: int, width: 3, fill: sequence}}}
  Line: {fields: {id: {width: 5}}}`)
		s.setUp(r.profile, "disk: in", "decode: {format: jsonl, type: Row}", "encode: ledger.yaml", r.upload("name: '{source}-{seq}'"))
		s.write("in/a", asLines(s.newRows(1)))
		s.exits(-1, s.start(crashpoint.Visible, "run", "."))
		s.write("in/b", asLines(s.newRows(1)))
		s.weir("run", ".")
		if got, want := r.files("out"), map[string]string{"a-000001": "H001\nr0001\n", "b-000002": "H002\nr0002\n"}; !maps.Equal(got, want) {
			t.Errorf("expected %q, but got %q", want, got)
		}
	})
}

func TestACrashBetweenTheCopyAndTheDeleteOfAnObjectLeavesOne(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	r := s.onS3()
	s.setUp(r.profile, "disk: in", r.upload("name: '{seq}'"))
	s.write("in/a", "text")
	s.exits(-1, s.start(crashpoint.Committed, "run", "."))
	hidden := r.staged(besideOut)
	s.exits(-1, s.start(crashpoint.Visible, "run", "."))
	s.checkNames(r, "out", "000001")
	s.must(unless(len(hidden) == 1, "expected one hidden object"))
	for name, content := range hidden {
		r.put(besideOut+"/"+name, content)
	}
	s.weir("run", ".")
	s.checkNames(r, "out", "000001")
	s.must(unless(len(r.staged(besideOut)) == 0, "the hidden object is left"))
}

func TestEachPartnersUploadSurvivesAKillAndASweep(t *testing.T) {
	forEachProtocol(t, func(t *testing.T, open func(*site) share) {
		t.Parallel()
		s := newSite(t)
		r := open(s)
		s.setUp(r.profile, "disk: in", "decode: {format: jsonl, type: Row}", "encode: jsonl", r.upload("name: '{id}-{seq:2}'"))
		rows := s.newRows(3)
		// The first is too large to wait in memory.
		first := strings.Repeat(asLines(rows[:1]), 4000)
		s.write("in/a", first+asLines(rows[1:]))
		s.exits(-1, s.start(crashpoint.Staged, "run", "."))
		s.exits(-1, s.start(crashpoint.Committed, "run", "."))
		for name := range r.staged(besideOut) {
			if strings.Contains(name, "-2-test-") {
				r.remove(besideOut + "/" + name)
			}
		}
		s.write("in/b", asLines([]row{{rows[1].ID, 9}}))
		s.checkSaid(s.weir("run", "."), "has been made again")
		s.checkDelivered(r, "out", map[string]string{
			"r0001-01": first, "r0002-01": asLines(rows[1:2]), "r0003-01": asLines(rows[2:]), "r0002-02": asLines([]row{{rows[1].ID, 9}}),
		})
		if left := r.staged(besideOut); len(left) > 0 {
			t.Errorf("%d hidden files are left", len(left))
		}
	})
}
