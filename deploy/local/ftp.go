package local

import (
	"crypto/rand"
	"errors"
	"path/filepath"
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
