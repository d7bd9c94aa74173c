//go:build cluster

package remote

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/deploy/local"
	"github.com/weir/weir/pkg/agent"
)

func proFTPD(config ...string) func(string) (*local.FileServer, error) {
	return func(dir string) (*local.FileServer, error) { return local.StartProFTPD(dir, config...) }
}

// sibling is another agent on the same connection.
func sibling(t *testing.T, s *Server) *Server {
	secret, err := s.profile.Secret()
	must(t, err)
	return signIn(t, s.profile, secret)
}

func TestATransferMayEndWith250(t *testing.T) {
	s, _ := serve(t, "ftp", local.StartFTPThatEndsWith250)
	for i := range 20 {
		must(t, s.Put(t.Context(), Path{"in", nameOf(i)}, strings.NewReader("calls")))
	}
	expectListed(t, s, 20)
	file, err := s.Stat(t.Context(), Path{"in", nameOf(0)})
	must(t, err)
	if text, err := io.ReadAll(s.Read(t.Context(), file, 0, file.Size)); string(text) != "calls" || err != nil {
		t.Errorf("read %q, %v", text, err)
	}
	must(t, s.try(t.Context(), func(d *session) error {
		l, err := d.driver.(*ftpDriver).names()
		if len(l.entries) != 20 {
			t.Errorf("NLST gives %d names", len(l.entries))
		}
		return err
	}))
}

// Each copy needs two sessions at once, and the server's words for its limit are its owner's.
func TestWorkTakesTurnsWithinAServersLimit(t *testing.T) {
	s, in := serve(t, "ftp", proFTPD(`MaxClientsPerUser 2 "Go away"`))
	content := make([]byte, 3*maxBuffered)
	rand.Read(content)
	must(t, os.WriteFile(filepath.Join(in, "source"), content, 0o666))
	source, err := s.Stat(t.Context(), Path{"in", "source"})
	must(t, err)
	const agents = 5
	var copies errgroup.Group
	for i := range agents {
		own := sibling(t, s)
		copies.Go(func() error {
			from := own.Read(t.Context(), source, 0, source.Size)
			defer from.Close()
			return own.Put(t.Context(), Path{"in", nameOf(i)}, from)
		})
	}
	must(t, copies.Wait())
	for i := range agents {
		if copied, err := os.ReadFile(filepath.Join(in, nameOf(i))); !bytes.Equal(copied, content) {
			t.Errorf("copy %d has %d bytes: %v", i, len(copied), err)
		}
	}
}

func TestAServerThatOthersHaveFilledIsTransientButAWrongPasswordIsNot(t *testing.T) {
	for _, limit := range []string{"MaxClientsPerUser 1", "MaxClients 1", "MaxClientsPerHost 1", "MaxConnectionsPerHost 1"} {
		t.Run(limit, func(t *testing.T) {
			s, _ := serve(t, "ftp", proFTPD(limit))
			must(t, s.MakeDir(t.Context(), "in"))
			if err := Test(t.Context(), s.profile); !errors.Is(err, agent.ErrOutage) || !strings.Contains(err.Error(), "530") {
				t.Errorf("got %v", err)
			}
		})
	}
	s, _ := serve(t, "ftp", proFTPD())
	must(t, s.MakeDir(t.Context(), "in"))
	if err := signIn(t, s.profile, "barley").MakeDir(t.Context(), "in"); !errors.Is(err, agent.ErrFatal) {
		t.Errorf("with a wrong password: %v", err)
	}
}

func TestAgentsShareACappedNumberOfSessions(t *testing.T) {
	s, _ := serve(t, "ftp", local.StartFTP)
	var atWork, over atomic.Int32
	var agents errgroup.Group
	began := time.Now()
	for range 3 * maxFTPSessions {
		own := sibling(t, s)
		agents.Go(func() error {
			return own.try(t.Context(), func(*session) error {
				defer atWork.Add(-1)
				if atWork.Add(1) > maxFTPSessions && time.Since(began) < capTimeout {
					over.Add(1)
				}
				time.Sleep(300 * time.Millisecond)
				return nil
			})
		})
	}
	must(t, agents.Wait())
	if over.Load() > 0 {
		t.Errorf("%d sessions were over the cap", over.Load())
	}
}
