package local

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// StartFTP starts pyftpdlib, which has MLSD, with a random password. It logs to a new folder of dir.
func StartFTP(dir string) (*FileServer, error) { return startPyftpdlib(dir, "-m", "pyftpdlib") }

// StartFTPThatEndsWith250 is StartFTP for a server that ends each transfer as z/OS does.
func StartFTPThatEndsWith250(dir string) (*FileServer, error) {
	return startPyftpdlib(dir, "-c", `
from pyftpdlib.handlers import FTPHandler
from pyftpdlib.__main__ import main
respond = FTPHandler.respond
FTPHandler.respond = lambda self, line, *a, **k: respond(self, line.replace("226 ", "250 ", 1), *a, **k)
main()`)
}

func startPyftpdlib(dir, option, program string) (*FileServer, error) {
	return startFileServer(dir, "pyftpdlib", func(s *FileServer) error {
		s.User, s.Secret = "weir", rand.Text()
		// Debian's python3-pyftpdlib is for this Python, whichever is first on the PATH.
		s.args = []string{
			"/usr/bin/python3", option, program, "--interface", "127.0.0.1", "--port", portOf(s.Address),
			"--directory", s.Home, "--write", "--username", s.User, "--password", s.Secret,
		}
		return nil
	})
}

// StartFTPS starts vsftpd, which has no MLSD and demands TLS sessions that resume, with a
// random password. It logs to a new folder of dir.
func StartFTPS(dir string) (*FileServer, error) {
	return startFileServer(dir, "vsftpd", func(s *FileServer) error {
		program, err := findDaemon("vsftpd", "vsftpd")
		if err != nil {
			return err
		}
		certificate, err := NewCertificate(s.dir)
		if err != nil {
			return err
		}
		config := filepath.Join(s.dir, "config")
		passwords := filepath.Join(s.dir, "passwords")
		// Only the anonymous user can have a password and yet no account on the machine.
		s.User = "anonymous"
		s.Secret = rand.Text()
		s.CAFile = certificate.CAFile
		s.args = []string{program, config}
		return errors.Join(writeLines(passwords, []string{s.Secret}), writeLines(config, []string{
			"listen=YES", "listen_address=127.0.0.1", "listen_port=" + portOf(s.Address), "run_as_launching_user=YES", "seccomp_sandbox=NO",
			"anonymous_enable=YES", "secure_email_list_enable=YES", "email_password_file=" + passwords, "delay_failed_login=0",
			"ftp_username=nobody", "anon_root=" + s.Home, "anon_umask=022", "write_enable=YES", "anon_upload_enable=YES", "anon_mkdir_write_enable=YES", "anon_other_write_enable=YES",
			"ssl_enable=YES", "allow_anon_ssl=YES", "force_anon_logins_ssl=YES", "force_anon_data_ssl=YES", "require_ssl_reuse=YES",
			"rsa_cert_file=" + certificate.CertFile, "rsa_private_key_file=" + certificate.KeyFile,
		}))
	})
}

// The hash is that of the password, by crypt(3) with SHA-512.
const (
	proFTPDPassword = "sesame"
	proFTPDHash     = "$6$weir$5deUCZVeyjRoPpBotW2sjp.iVOuIuXILfO0peKYU12AqXpVbQVPKKzB08SXJb4SN507af34OUaRsizrJTPRVA0"
)

// StartProFTPD starts ProFTPD, with further lines of configuration. It logs to a new folder of dir.
// Only root can start it, since it takes the identity of its user.
func StartProFTPD(dir string, config ...string) (*FileServer, error) {
	if os.Geteuid() != 0 {
		return nil, errors.New("only root can start ProFTPD")
	}
	return startFileServer(dir, "proftpd", func(s *FileServer) error {
		program, env, err := findUnpacked("proftpd", "proftpd", "proftpd-core")
		if err != nil {
			return err
		}
		s.User = "weir"
		s.Secret = proFTPDPassword
		s.user = nil
		s.env = env
		file := filepath.Join(s.dir, "config")
		users := filepath.Join(s.dir, "users")
		s.args = []string{program, "--nodaemon", "--config", file}
		user := fmt.Sprintf("%s:%s:%d:%[3]d::%s:/bin/sh", s.User, proFTPDHash, nobody, s.Home)
		return errors.Join(os.Chmod(s.dir, 0o755), os.Chown(s.Home, nobody, nobody), writeLines(users, []string{user}), writeLines(file, append([]string{
			"DefaultAddress 127.0.0.1", "Port " + portOf(s.Address), "SocketBindTight on", "UseIPv6 off", "UseReverseDNS off",
			"PidFile " + filepath.Join(s.dir, "pid"), "ScoreboardFile " + filepath.Join(s.dir, "scoreboard"),
			"WtmpLog off", "TransferLog none", "DelayEngine off", "DelayTable none", "ControlsEngine off",
			"AuthOrder mod_auth_file.c", "AuthUserFile " + users, "RequireValidShell off", "UseFtpUsers off", "AllowOverwrite on",
		}, config...)))
	})
}

// StartPureFTPd starts Pure-FTPd, which cuts a listing off at 10,000 names, with a random password.
// It logs to a new folder of dir. Only root can start it, since it shuts its users in with chroot.
func StartPureFTPd(dir string) (*FileServer, error) {
	if os.Geteuid() != 0 {
		return nil, errors.New("only root can start Pure-FTPd")
	}
	return startFileServer(dir, "pure-ftpd", func(s *FileServer) error {
		program, _, err := findUnpacked("pure-ftpd", "pure-ftpd", "pure-ftpd")
		if err != nil {
			return err
		}
		s.User = "weir"
		s.Secret = rand.Text()
		s.user = nil
		users, err := writePureUsers(s, program)
		s.args = []string{
			program, "--bind", "127.0.0.1," + portOf(s.Address), "--login", "puredb:" + users, "--noanonymous",
			"--dontresolve", "--syslogfacility", "none", "--pidfile", filepath.Join(s.dir, "pid"),
		}
		return err
	})
}

// writePureUsers returns the path of a database that holds the server's one user.
func writePureUsers(s *FileServer, server string) (string, error) {
	// It comes in the server's package, so it is not on the PATH if that was only unpacked.
	purePW := filepath.Join(filepath.Dir(server), "..", "bin", "pure-pw")
	text := filepath.Join(s.dir, "users")
	database := text + ".pdb"
	id := fmt.Sprint(nobody)
	for _, args := range [][]string{
		// The more logins it expects at once, the cheaper the hash that it checks at each.
		{"useradd", s.User, "-f", text, "-u", id, "-g", id, "-d", s.Home, "-C", "1024"},
		{"mkdb", database, "-f", text},
	} {
		command := exec.Command(purePW, args...)
		command.Stdin = strings.NewReader(s.Secret + "\n" + s.Secret + "\n")
		if output, err := command.CombinedOutput(); err != nil {
			return "", fmt.Errorf("pure-pw: %w\n%s", err, output)
		}
	}
	return database, nil
}
