package local

import (
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/crypto/ssh"
)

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
