package local

import (
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/crypto/ssh"
)

// FileServer is an SFTP or FTP server with one user. Close it when it is no longer needed.
type FileServer struct {
	*Process
	Address, User string
	// Secret is a password or a private key.
	Secret string
	// Home is the folder in which a session starts. The server may run as another user.
	Home string
	// HostKey is set for SFTP, and CAFile for FTPS.
	HostKey, CAFile string
}

// startFileServer runs the program that configure has set up in s.dir. That folder is a
// temporary one, since nobody, who runs it in place of root, may have no way into others.
func startFileServer(logDir, kind string, configure func(s *FileServer) error) (*FileServer, error) {
	logDir, address, err := makePlace(logDir, kind)
	if err != nil {
		return nil, err
	}
	s := &FileServer{Process: newProcess(filepath.Join(logDir, "log"), ""), Address: address}
	if s.dir, err = os.MkdirTemp("", "weir-"+kind+"-"); err != nil {
		return nil, err
	}
	s.Home = filepath.Join(s.dir, "home")
	if os.Geteuid() == 0 {
		s.user = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	if err = errors.Join(os.Mkdir(s.Home, 0o755), configure(s)); err == nil && s.user != nil {
		err = filepath.WalkDir(s.dir, func(path string, _ fs.DirEntry, err error) error {
			return errors.Join(err, os.Chown(path, nobody, nobody))
		})
	}
	if err == nil {
		err = s.Start()
	}
	if err == nil {
		err = s.await(s.isListening)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// isListening is for a server that logs nothing when it is ready.
func (s *FileServer) isListening() bool {
	conn, err := net.Dial("tcp", s.Address)
	return err == nil && conn.Close() == nil && s.Running()
}

// Close ends the server for good, and removes its files.
func (s *FileServer) Close() error {
	s.Kill()
	return os.RemoveAll(s.dir)
}

// StartSFTP starts OpenSSH, which takes one new key for SFTP alone. It logs to a new folder of dir.
func StartSFTP(dir string) (*FileServer, error) {
	server, err := startFileServer(dir, "sshd", func(s *FileServer) error {
		program, err := findDaemon("sshd", "openssh-server")
		if err != nil {
			return err
		}
		uid, gid := os.Geteuid(), os.Getegid()
		if s.user != nil {
			uid, gid = nobody, nobody
		}
		hostSecret, hostKey, hostErr := NewSSHKey()
		secret, userKey, userErr := NewSSHKey()
		in := func(name string) string { return filepath.Join(s.dir, name) }
		s.User = "weir"
		s.Secret = secret
		s.HostKey = hostKey
		s.args = []string{program, "-D", "-e", "-f", in("config")}
		// Its user is in files of its own, so it needs no account on the machine.
		s.env = []string{"LD_PRELOAD=libnss_wrapper.so", "NSS_WRAPPER_PASSWD=" + in("passwd"), "NSS_WRAPPER_GROUP=" + in("group")}
		return errors.Join(hostErr, userErr,
			writeLines(in("passwd"), []string{fmt.Sprintf("weir:*:%d:%d::%s:/bin/sh", uid, gid, s.Home)}),
			writeLines(in("group"), []string{fmt.Sprintf("weir:*:%d:", gid)}),
			writeLines(in("host_key"), []string{hostSecret}), writeLines(in("keys"), []string{userKey}),
			writeLines(in("config"), []string{
				"ListenAddress " + s.Address, "HostKey " + in("host_key"), "AuthorizedKeysFile " + in("keys"), "PidFile none",
				"StrictModes no", "UsePAM no", "AuthenticationMethods publickey", "DisableForwarding yes", "MaxStartups 100",
				"Subsystem sftp internal-sftp", "ForceCommand internal-sftp",
			}))
	})
	if err == nil && strings.Contains(server.Log(), "cannot be preloaded") {
		return nil, errors.Join(errors.New("sshd needs nss_wrapper; install libnss-wrapper"), server.Close())
	}
	return server, err
}

// NewSSHKey returns a private key as PEM, and its public key as authorized_keys writes it.
func NewSSHKey() (private, public string, err error) {
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return "", "", err
	}
	block, blockErr := ssh.MarshalPrivateKey(key, "")
	half, halfErr := ssh.NewPublicKey(key.Public())
	if err := errors.Join(blockErr, halfErr); err != nil {
		return "", "", err
	}
	return strings.TrimSpace(string(pem.EncodeToMemory(block))), strings.TrimSpace(string(ssh.MarshalAuthorizedKey(half))), nil
}
