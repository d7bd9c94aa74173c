package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/connect"
	"github.com/weir/weir/internal/connect/remote/remotetest"
	"github.com/weir/weir/pkg/agent"
)

func reach(t *testing.T, far *remotetest.Server) *Server {
	t.Helper()
	s, err := Find(far.Config(), "it")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func found(t *testing.T, s *Server, name string) File {
	t.Helper()
	f, err := s.Stat(t.Context(), Path{Name: name})
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestANameThatLeavesItsFolderOrEndsACommandIsNeverSent(t *testing.T) {
	far := remotetest.Start(t)
	s, ctx := reach(t, far), t.Context()
	for _, name := range []string{"", "..", "../a", `..\a`, "/a", "a\r\nDELE b", "a\x00"} {
		bad := Path{"in", name}
		_, statErr := s.Stat(ctx, bad)
		_, readErr := io.ReadAll(s.Read(ctx, File{Path: bad}, 0, 1))
		for i, err := range []error{
			statErr, readErr, s.Put(ctx, bad, strings.NewReader("x")), s.Remove(ctx, File{Path: bad}), s.Clear(ctx, bad),
			s.Rename(ctx, File{Path: bad}, Path{Name: "a"}), s.Rename(ctx, File{Path: Path{Name: "a"}}, bad),
		} {
			if !strings.Contains(fmt.Sprint(err), "is not the name of a file") {
				t.Errorf("%q, call %d: %v", name, i, err)
			}
		}
	}
	if far.SignIns.Load() > 0 {
		t.Error("the server was asked")
	}
}

func TestOneSessionIsReusedUntilClose(t *testing.T) {
	far := remotetest.Start(t)
	far.Write("a", "text")
	s := reach(t, far)
	for range 3 {
		if text, err := io.ReadAll(s.Read(t.Context(), found(t, s, "a"), 1, 3)); string(text) != "ex" || err != nil {
			t.Fatalf("read %q, %v", text, err)
		}
	}
	_ = s.Close()
	for deadline := time.Now().Add(time.Minute); far.Open.Load() > 0 && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
	if far.SignIns.Load() != 1 || far.Open.Load() != 0 {
		t.Errorf("%d of %d sessions are open", far.Open.Load(), far.SignIns.Load())
	}
}

func TestAFileThatChangesIsNeitherReadToItsEndNorTakenAway(t *testing.T) {
	far := remotetest.Start(t)
	far.Write("a", "first")
	s := reach(t, far)
	f := found(t, s, "a")
	content := s.Read(t.Context(), f, 0, f.Size)
	defer content.Close()
	if _, err := content.Read(make([]byte, 2)); err != nil {
		t.Fatal(err)
	}
	far.Write("a", "second")
	rest, readErr := io.ReadAll(content)
	for _, err := range []error{readErr, s.Remove(t.Context(), f), s.Rename(t.Context(), f, Path{Name: "b"})} {
		if !errors.Is(err, fs.ErrNotExist) || len(rest) > 0 || !far.Has("a") {
			t.Errorf("read %q, and then: %v", rest, err)
		}
	}
}

func TestNothingElseThatIsMissingPassesForAFileThatIsGone(t *testing.T) {
	far := remotetest.Start(t)
	far.Write("a", "text")
	s := reach(t, far)
	_, listErr := s.List(t.Context(), "absent", func(string) bool { return true })
	far.Profile.Secret = connect.Secret{File: far.Dir + "/absent"}.Read
	_, secretErr := reach(t, far).Stat(t.Context(), Path{Name: "a"})
	// An upload makes its folder first, so one that is missing then has been swept, and another try can succeed.
	if err := s.Put(t.Context(), Path{"absent", "a"}, strings.NewReader("x")); !errors.Is(err, ErrSwept) || errors.Is(err, fs.ErrNotExist) {
		t.Errorf("an upload: %v", err)
	}
	for i, err := range []error{listErr, secretErr, s.Rename(t.Context(), found(t, s, "a"), Path{"absent", "a"})} {
		if err == nil || errors.Is(err, fs.ErrNotExist) || errors.Is(err, agent.ErrOutage) {
			t.Errorf("call %d: %v", i, err)
		}
	}
}

func TestAHostKeyMayBeALineOfKnownHosts(t *testing.T) {
	profile := remotetest.Start(t).Profile
	key := profile.HostKey
	for _, host := range []string{"", "files.example ", "[127.0.0.1]:2222 ", "|1|c2FsdA==|aGFzaA== "} {
		profile.HostKey = host + key
		if Test(t.Context(), profile) != nil {
			t.Errorf("%q: %v", host, Test(t.Context(), profile))
		}
	}
	profile.HostKey = "SHA256:abc"
	if err := Test(t.Context(), profile); !errors.Is(err, agent.ErrFatal) || !strings.Contains(err.Error(), "host_key is not a public key") {
		t.Error(err)
	}
}

func TestAWrongPasswordIsFatal(t *testing.T) {
	profile := remotetest.Start(t).Profile
	profile.Secret = func() (string, error) { return "open barley", nil }
	if err := Test(t.Context(), profile); !errors.Is(err, agent.ErrFatal) || !strings.Contains(err.Error(), `cannot sign in as "weir"`) {
		t.Error(err)
	}
}

func TestAMistakeInAURLIsFoundWithNoServer(t *testing.T) {
	for url, want := range map[string]string{
		"s3://127.0.0.1": "and then the bucket", "s3://127.0.0.1/usage?tls=on": "tls=off", "s3://127.0.0.1/usage?regoin=x": "regoin", "ftp://127.0.0.1?tls=on": "no options",
	} {
		if _, err := newServer(agent.Connection{URL: url}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: %v", url, err)
		}
	}
}

// listenInSilence returns the address of a server that never says anything.
func listenInSilence(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener.Addr().String()
}

func TestASilentServerIsGivenUp(t *testing.T) {
	w := new(wire)
	err := w.watch(t.Context(), 20*time.Millisecond, func() error {
		socket, err := w.dial("tcp", listenInSilence(t))
		if err == nil {
			_, err = socket.Read(make([]byte, 1))
		}
		return err
	})
	if fmt.Sprint(err) != "the server has been silent for 20ms" {
		t.Error(err)
	}
}

func TestEachProtocolStopsWaitingWithItsContext(t *testing.T) {
	for _, scheme := range []string{"sftp", "ftp", "ftps", "s3"} {
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Millisecond)
		err := Test(ctx, agent.Connection{URL: scheme + "://" + listenInSilence(t) + "/usage", Secret: connect.Secret{}.Read})
		cancel()
		if !errors.Is(err, agent.ErrOutage) || !strings.Contains(err.Error(), "deadline exceeded") {
			t.Errorf("%s: %v", scheme, err)
		}
	}
}
