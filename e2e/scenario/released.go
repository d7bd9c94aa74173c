package scenario

import (
	"archive/zip"
	"bytes"
	"embed"
	"errors"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/sys/unix"
)

// ReleasedProgram is set to write the archives of a release anew.
var ReleasedProgram = flag.String("released", "", "first write the archives in testdata/released with this weir, built with -tags crashpoints")

// releasedRoot is the same on every machine, since what weir stores holds absolute paths.
const releasedRoot = "/tmp/weir-released"

//go:embed released
var releasedFiles embed.FS

// Site is a folder with a workflow, its input and its output, and all that a release has stored of them.
type Site struct {
	t *testing.T
	// Dir is the whole site, and Usage the workflow's folder in it.
	Dir, Usage string
	archive    string
}

// NewSite waits until no other test has the site of that name, and empties it.
func NewSite(t *testing.T, name string) *Site {
	dir := releasedRoot + "-" + name
	s := &Site{t: t, Dir: dir, Usage: filepath.Join(dir, "usage"), archive: filepath.Join("testdata", "released", name+".zip")}
	lock, err := os.OpenFile(dir+".lock", os.O_RDONLY|os.O_CREATE, 0o666)
	s.must(err)
	t.Cleanup(func() { _ = lock.Close() })
	s.must(unix.Flock(int(lock.Fd()), unix.LOCK_EX))
	s.must(os.RemoveAll(dir))
	t.Cleanup(func() { s.must(os.RemoveAll(dir)) })
	return s
}

func (s *Site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// System returns the setting that keeps weir from pruning the site's data, however old they become.
func (s *Site) System() string { return "WEIR_SYSTEM=" + filepath.Join(s.Dir, "system.yaml") }

// Begin gives the site its workflow, for the release to run.
func (s *Site) Begin() {
	files, err := fs.Sub(releasedFiles, "released")
	s.must(err)
	s.must(os.CopyFS(s.Dir, files))
	s.must(os.Mkdir(filepath.Join(s.Usage, "in"), 0o777))
	s.must(Age(s.Dir))
}

// Feed moves published.csv or unpublished.csv into the workflow's input.
func (s *Site) Feed(name string) {
	s.must(os.Rename(filepath.Join(s.Dir, name), filepath.Join(s.Usage, "in", name)))
}

// Pack keeps the site, byte for byte, as its archive.
func (s *Site) Pack() {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	s.must(errors.Join(archive.AddFS(os.DirFS(s.Dir)), archive.Close()))
	s.must(os.MkdirAll(filepath.Dir(s.archive), 0o777))
	s.must(os.WriteFile(s.archive, packed.Bytes(), 0o666))
}

// Unpack makes the site what the release has left.
func (s *Site) Unpack() {
	archive, err := zip.OpenReader(s.archive)
	s.must(err)
	defer archive.Close()
	s.must(os.RemoveAll(s.Dir))
	s.must(os.CopyFS(s.Dir, archive))
	s.must(Age(s.Dir))
}

// Check runs released.txtar on a "machine" or a "cluster", with the weir program in bin. Of the
// NAME=VALUE settings, START is where commands are typed, and FOLDER names the workflow from there.
func (s *Site) Check(kind, bin string, settings ...string) {
	script := filepath.Join(s.t.TempDir(), "released.txtar")
	content, err := scripts.ReadFile(filepath.Base(script))
	s.must(err)
	s.must(os.WriteFile(script, content, 0o666))
	params := testscript.Params{
		Files: []string{script}, Cmds: Commands,
		Condition: func(condition string) (bool, error) { return condition == kind, nil },
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", bin+string(os.PathListSeparator)+env.Getenv("PATH"))
			env.Setenv("USAGE", s.Usage)
			for _, setting := range settings {
				name, value, _ := strings.Cut(setting, "=")
				env.Setenv(name, value)
			}
			return nil
		},
	}
	s.t.Run("script", func(t *testing.T) { testscript.Run(t, params) })
}
