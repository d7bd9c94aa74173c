package local

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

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
