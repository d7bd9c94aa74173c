package local

import (
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"syscall"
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
