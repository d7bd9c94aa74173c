// Package remotetest is an SFTP server in the test's own process, for tests that need no
// other program.
package remotetest

import (
	"crypto/ed25519"
	"errors"
	"net"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"

	"github.com/weir/weir/pkg/agent"
)

const password = "open sesame"

// Server serves a temporary folder to a user with a password.
type Server struct {
	Dir     string
	Profile agent.Connection
	// SignIns counts all sessions, and Open those that have not ended.
	SignIns, Open atomic.Int32
	t             *testing.T
	interloper    atomic.Pointer[func()]
}

// Start returns a server that ends with the test.
func Start(t *testing.T) *Server {
	s := &Server{Dir: t.TempDir(), t: t}
	signer, err := ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	s.must(err)
	config := &ssh.ServerConfig{PasswordCallback: func(_ ssh.ConnMetadata, given []byte) (*ssh.Permissions, error) {
		if string(given) != password {
			return nil, errors.New("wrong")
		}
		return nil, nil
	}}
	config.AddHostKey(signer)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.must(err)
	t.Cleanup(func() { _ = listener.Close() })
	s.Profile = agent.Connection{
		Name: "it", URL: "sftp://" + listener.Addr().String() + s.Dir, User: "weir",
		HostKey: string(ssh.MarshalAuthorizedKey(signer.PublicKey())), Secret: func() (string, error) { return password, nil },
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go s.serve(conn, config)
		}
	}()
	return s
}

func (s *Server) serve(conn net.Conn, config *ssh.ServerConfig) {
	defer conn.Close()
	_, channels, requests, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return
	}
	s.SignIns.Add(1)
	s.Open.Add(1)
	defer s.Open.Add(-1)
	go ssh.DiscardRequests(requests)
	for offered := range channels {
		channel, requests, err := offered.Accept()
		if err != nil {
			return
		}
		if subsystem := <-requests; subsystem != nil && subsystem.Reply(true, nil) == nil {
			if server, err := sftp.NewServer(watched{channel, s}); err == nil {
				_ = errors.Join(server.Serve(), channel.Close()) // the client sees what went wrong
			}
		}
	}
}

// BeforeTaking has act called once, when the next request to delete or rename a file has arrived.
func (s *Server) BeforeTaking(act func()) { s.interloper.Store(&act) }

// watched sees the requests of a session. The server reads the length of each, and then the rest.
type watched struct {
	ssh.Channel
	server *Server
}

func (w watched) Read(p []byte) (int, error) {
	const remove, rename = 13, 18
	n, err := w.Channel.Read(p)
	if n > 4 && (p[0] == remove || p[0] == rename) {
		if act := w.server.interloper.Swap(nil); act != nil {
			(*act)()
		}
	}
	return n, err
}

func (s *Server) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// Write makes a file. All have the same time, as if the server's clock had stopped long ago.
func (s *Server) Write(name, content string) {
	path, stopped := filepath.Join(s.Dir, name), time.Unix(1e9, 0)
	s.must(errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(content), 0o666), os.Chtimes(path, stopped, stopped)))
}

// Has reports whether there is a file.
func (s *Server) Has(name string) bool {
	_, err := os.Lstat(filepath.Join(s.Dir, name))
	return err == nil
}

// Config returns one in which any connection is the Profile. It can do nothing else.
func (s *Server) Config() agent.Config { return config{system: system{profile: s.Profile}} }

type config struct {
	agent.Config
	system system
}

func (config) Name() string { return "remote" }

func (config) Workflow() agent.Workflow { return workflow{} }
func (c config) System() agent.System   { return c.system }

type system struct {
	agent.System
	profile agent.Connection
}

func (s system) Connection(string) (agent.Connection, error) { return s.profile, nil }

type workflow struct{ agent.Workflow }

func (workflow) Processors() []string { return nil }
