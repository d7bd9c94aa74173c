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
		{"useradd", s.User, "-f", text, "-u", id, "-g", id, "-d", s.Home},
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
