//go:build cluster

package remote

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"
	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/deploy/local"
	"github.com/weir/weir/pkg/agent"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func signIn(t *testing.T, c agent.Connection, secret string) *Server {
	c.Secret = func() (string, error) { return secret, nil }
	s, err := newServer(c)
	must(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// serve starts a real server, and returns it with the local path of its folder "in".
func serve(t *testing.T, scheme string, start func(string) (*local.FileServer, error)) (s *Server, in string) {
	far, err := start(t.TempDir())
	must(t, err)
	t.Cleanup(func() { _ = far.Close() })
	in = filepath.Join(far.Home, "in")
	must(t, os.Mkdir(in, 0o777))
	must(t, os.Chmod(in, 0o777))
	c := agent.Connection{URL: scheme + "://" + far.Address, User: far.User, HostKey: far.HostKey, CA: agent.Path(far.CAFile)}
	return signIn(t, c, far.Secret), in
}

func nameOf(i int) string { return fmt.Sprintf("call %05d.csv", i) }

func fill(t *testing.T, dir string, from, to int) {
	for i := from; i < to; i++ {
		must(t, os.WriteFile(filepath.Join(dir, nameOf(i)), nil, 0o666))
	}
}

func isCall(name string) bool { return strings.HasPrefix(name, "call") }

func expectListed(t *testing.T, s *Server, want int) {
	t.Helper()
	files, err := s.List(t.Context(), "in", isCall)
	if err != nil || len(files) != want {
		t.Fatalf("%d of %d files are listed: %v", len(files), want, err)
	}
	for i := 0; i < want; i += want / 20 {
		now, err := s.Stat(t.Context(), Path{"in", nameOf(i)})
		if err != nil || files[nameOf(i)] != now.Stamp {
			t.Errorf("%s is listed as %v, but is %v: %v", nameOf(i), files[nameOf(i)], now.Stamp, err)
		}
	}
}

func TestAListingThatPureFTPdCutsIsCompletedOrSaidToBeCut(t *testing.T) {
	s, in := serve(t, "ftp", local.StartPureFTPd)
	must(t, os.Mkdir(filepath.Join(in, "calls of old"), 0o777))
	filled := 0
	for _, count := range []int{20, 9_997, 10_500, 19_900} {
		fill(t, in, filled, count)
		filled = count
		expectListed(t, s, count)
	}

	fill(t, in, filled, 25_000)
	files, err := s.List(t.Context(), "in", isCall)
	if !errors.Is(err, ErrCutListing) || errors.Is(err, agent.ErrOutage) || len(files) < 19_900 {
		t.Fatalf("got %d files and %v", len(files), err)
	}
	for _, words := range []string{"Output truncated to 10000 matches", "LimitRecursion"} {
		if !strings.Contains(err.Error(), words) {
			t.Errorf("%q lacks %q", err, words)
		}
	}
}

func TestOtherServersListALargeFolderWhole(t *testing.T) {
	for scheme, start := range map[string]func(string) (*local.FileServer, error){"sftp": local.StartSFTP, "ftp": local.StartFTP} {
		t.Run(scheme, func(t *testing.T) {
			s, in := serve(t, scheme, start)
			fill(t, in, 0, 10_500)
			expectListed(t, s, 10_500)
		})
	}
	t.Run("s3", func(t *testing.T) {
		const overAPage = 1100
		far, err := local.StartS3(t.TempDir())
		must(t, err)
		defer far.Close()
		var puts errgroup.Group
		puts.SetLimit(4)
		for i := range overAPage {
			puts.Go(func() error {
				_, err := far.Client.PutObject(t.Context(), far.Bucket, "in/"+nameOf(i), strings.NewReader("x"), 1, minio.PutObjectOptions{})
				return err
			})
		}
		must(t, puts.Wait())
		c := agent.Connection{URL: "s3://" + far.Address + "/" + far.Bucket, User: far.AccessKey, CA: agent.Path(far.CAFile)}
		expectListed(t, signIn(t, c, far.SecretKey), overAPage)
	})
}

func TestAFolderThatTheServerCannotReadDoesNotPassForEmpty(t *testing.T) {
	for _, c := range []struct {
		scheme string
		start  func(string) (*local.FileServer, error)
		mode   os.FileMode
	}{{"sftp", local.StartSFTP, 0o444}, {"ftps", local.StartFTPS, 0o111}} {
		t.Run(c.scheme, func(t *testing.T) {
			s, in := serve(t, c.scheme, c.start)
			expectNone := func(want error) {
				t.Helper()
				if files, err := s.List(t.Context(), "in", isCall); len(files) > 0 || !errors.Is(err, want) {
					t.Errorf("got %d files and %v", len(files), err)
				}
			}
			expectNone(nil)
			fill(t, in, 0, 3)
			must(t, os.Chmod(in, c.mode))
			t.Cleanup(func() { must(t, os.Chmod(in, 0o777)) })
			expectNone(ErrCutListing)
		})
	}
}

func TestAnUploadUnderTLSArrivesWholeEachTime(t *testing.T) {
	s, in := serve(t, "ftps", local.StartFTPS)
	// Beyond the first MiB nothing is sent again, so a failure shows.
	for i := range 60 {
		content := bytes.Repeat([]byte{byte(i)}, i%6*2*maxBuffered)
		must(t, s.Put(t.Context(), Path{"in", "a"}, bytes.NewReader(content)))
		arrived, err := os.ReadFile(filepath.Join(in, "a"))
		if err != nil || !bytes.Equal(arrived, content) {
			t.Fatalf("%d of %d bytes have arrived: %v", len(arrived), len(content), err)
		}
	}
}

// sweeper is the end of a file's content, at which someone takes the file away.
type sweeper string

func (path sweeper) Read([]byte) (int, error) {
	return 0, cmp.Or(os.Remove(string(path)), io.EOF)
}

func TestAnUploadThatIsSweptOnItsWayIsTransient(t *testing.T) {
	for scheme, start := range map[string]func(string) (*local.FileServer, error){"sftp": local.StartSFTP, "ftp": local.StartFTP} {
		t.Run(scheme, func(t *testing.T) {
			s, in := serve(t, scheme, start)
			expectSwept := func(content io.Reader) {
				t.Helper()
				err := s.Put(t.Context(), Path{"in", "a"}, content)
				if !errors.Is(err, ErrSwept) || !errors.Is(err, agent.ErrOutage) || errors.Is(err, fs.ErrNotExist) {
					t.Errorf("got %v", err)
				}
			}
			expectSwept(io.MultiReader(bytes.NewReader(make([]byte, 2*maxBuffered)), sweeper(filepath.Join(in, "a"))))
			must(t, os.Remove(in))
			expectSwept(strings.NewReader("text"))
		})
	}
}

func TestAnObjectAppearsOnceWhereverItsPublicationBreaksOff(t *testing.T) {
	far, err := local.StartS3(t.TempDir())
	must(t, err)
	defer far.Close()
	ctx := t.Context()
	s := signIn(t, agent.Connection{URL: "s3://" + far.Address + "/" + far.Bucket, User: far.AccessKey, CA: agent.Path(far.CAFile)}, far.SecretKey)
	for _, c := range []struct {
		name                      string
		completed, taken, appears bool
	}{
		{name: "begun", appears: true},
		{name: "completed", completed: true, appears: true},
		{name: "taken", completed: true, taken: true},
	} {
		hidden, final := Path{"beside", c.name}, Path{"out", c.name}
		must(t, s.Put(ctx, hidden, strings.NewReader("calls")))
		must(t, s.try(ctx, func(d *session) error {
			bucket := d.driver.(*s3Driver)
			object, err := bucket.head(ctx, s.resolve(hidden))
			must(t, err)
			upload, err := bucket.beginUpload(ctx, s.resolve(hidden), s.resolve(final), object)
			if err != nil || !c.completed {
				return err
			}
			return bucket.completeUpload(ctx, s.resolve(final), upload)
		}))
		if _, err := s.Stat(ctx, final); (err == nil) != c.completed {
			t.Errorf("%s: at the break: %v", c.name, err)
		}
		if c.taken {
			must(t, s.Clear(ctx, final))
		}

		left, err := s.Stat(ctx, hidden)
		must(t, err)
		must(t, s.Publish(ctx, left, final))
		if object, _ := s.Stat(ctx, final); (object.Size == int64(len("calls"))) != c.appears {
			t.Errorf("%s: the object has %d bytes", c.name, object.Size)
		}
		if _, err := s.Stat(ctx, hidden); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s: the hidden object is left: %v", c.name, err)
		}
	}
}
