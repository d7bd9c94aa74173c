// Package remote reaches the files of an SFTP, FTP or S3 server through one interface. It
// owns sessions, deadlines and retries, and keeps a name inside its folder. It knows
// nothing of batches.
package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/weir/weir/internal/connect"
	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/pkg/agent"
)

// ErrCutListing means that a folder may hold more than the server has listed.
var ErrCutListing = errors.New("the server lists only a part of it")

// driver is a signed-in client of one protocol, which does one thing at a time.
type driver interface {
	// enter fails unless dir can be reached.
	enter(ctx context.Context, dir string) error
	makeDir(ctx context.Context, dir string) error
	// list returns the stamps of the wanted regular files, by name, also beside [ErrCutListing].
	list(ctx context.Context, dir string, wanted func(name string) bool) (map[string]Stamp, error)
	// folders returns the names of the wanted folders in one.
	folders(ctx context.Context, dir string, wanted func(name string) bool) ([]string, error)
	// stat returns [fs.ErrNotExist] for a file that is not there.
	stat(ctx context.Context, file string) (Stamp, error)
	open(ctx context.Context, file string, offset int64) (io.ReadCloser, error)
	// put makes a file as durable as the protocol can. size is -1 if it is not known.
	put(ctx context.Context, file string, content io.Reader, size int64) error
	// rename returns [fs.ErrExist] if the new name is taken.
	rename(ctx context.Context, from, to string) error
	remove(ctx context.Context, file string) error
	// isAnswer tells what the server has refused from what may pass.
	isAnswer(error) bool
	// close takes leave, if the protocol has a way to.
	close()
}

// Path is a name in a folder, which is as a workflow's setting writes it.
type Path struct{ Dir, Name string }

// Stamp is what a server says of a file. While it stays the same, so does the content.
type Stamp struct {
	Size int64 `json:"size"`
	// Version is a time on the server's clock, or an ETag. It is only ever compared.
	Version string `json:"version"`
}

// File is a file as it was seen. To a method that takes one, a file that has changed
// since does not exist.
type File struct {
	Path
	Stamp
}

// IsSafe reports whether a name can neither leave its folder nor end a command.
func IsSafe(name string) bool {
	return name != "" && name != "." && name != ".." && !strings.ContainsAny(name, `/\`) && !strings.ContainsFunc(name, unicode.IsControl)
}

// Find returns the server that an agent's setting "connection" names, or its mistake. It does no I/O.
func Find(config agent.Config, name string) (*Server, error) {
	c, err := connect.Find(config, name, connect.SFTP, connect.FTP, connect.S3)
	if err != nil {
		return nil, err
	}
	server, err := newServer(c)
	if err != nil {
		return nil, agent.Mistakef("connection", "%s: %v", c.Name, err)
	}
	return server, nil
}

// Open returns the server of a connection. It does no I/O.
func Open(c agent.Connection) (*Server, error) { return newServer(c) }

// Test signs in and looks for the folder in the connection's URL. It changes nothing.
func Test(ctx context.Context, c agent.Connection) error {
	s, err := newServer(c)
	if err != nil {
		return err
	}
	s.keepApart() // a session that is open says nothing of a new one
	defer s.Close()
	return s.try(ctx, func(d *session) error { return d.enter(ctx, s.resolve(Path{})) })
}

// Location returns the URL of a file or, with no name, of a folder. It holds no user.
func (s *Server) Location(p Path) string {
	return s.address.Scheme + "://" + s.address.Host + strings.ToValidUTF8(path.Join("/", s.resolve(p)), "\uFFFD")
}

// Account tells the server, and whose files on it, from any other.
func (s *Server) Account() string { return s.profile.User + " at " + s.Location(Path{}) }

// HasObjects reports whether it is S3, whose stamps change with the content and which cannot rename.
func (s *Server) HasObjects() bool { return connect.KindOf(s.profile) == connect.S3 }

// Folder returns the one notation of a folder that an agent's setting names, or its mistake.
func (s *Server) Folder(setting, dir string) (string, error) {
	dir = path.Clean(dir)
	if s == nil || strings.Trim(s.address.Path, "/") == "" {
		return dir, nil
	}
	dir = path.Join(".", dir)
	if !fs.ValidPath(dir) {
		return dir, agent.Mistakef(setting, "%s leads out of the folder in the connection's URL", dir)
	}
	return dir, nil
}

func (s *Server) resolve(p Path) string {
	return path.Clean(path.Join(s.address.Path, p.Dir, p.Name))
}

// inFolder does work on a folder. No error of it is [fs.ErrNotExist], which is said only of files.
func (s *Server) inFolder(ctx context.Context, verb, dir string, work func(d *session, dir string) error) error {
	err := retry.Briefly(ctx, func() error {
		return s.try(ctx, func(d *session) error { return work(d, s.resolve(Path{Dir: dir})) })
	})
	if errors.Is(err, fs.ErrNotExist) {
		err = errors.New("there is no such folder")
	}
	return s.describe(verb, Path{Dir: dir}, err)
}

// onFile does work on a file, which is gone only if the server says so when asked for just that.
func (s *Server) onFile(ctx context.Context, verb string, p Path, work func(d *session, file string) error) error {
	if err := checkName(p); err != nil {
		return err
	}
	return s.describe(verb, p, retry.Briefly(ctx, func() error {
		return s.try(ctx, func(d *session) error { return d.explain(ctx, s.resolve(p), work(d, s.resolve(p))) })
	}))
}

func checkName(p Path) error {
	if !IsSafe(p.Name) {
		return fmt.Errorf("%q is not the name of a file in one folder", p.Name)
	}
	return nil
}

func (s *Server) describe(verb string, p Path, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot %s %s: %w", verb, s.Location(p), err)
}

// MakeDir makes a folder, and those above it, unless it is there.
func (s *Server) MakeDir(ctx context.Context, dir string) error {
	return s.inFolder(ctx, "make", dir, func(d *session, dir string) error { return d.makeDir(ctx, dir) })
}

// List returns the stamps of the regular files in a folder, by name. It leaves out
// those that are not wanted, and those whose names are not safe. If the folder may hold more than
// the server lists, it returns those that it has, and an error that wraps [ErrCutListing].
func (s *Server) List(ctx context.Context, dir string, wanted func(name string) bool) (files map[string]Stamp, err error) {
	err = s.inFolder(ctx, "list", dir, func(d *session, dir string) (err error) {
		files, err = d.list(ctx, dir, func(name string) bool { return wanted(name) && IsSafe(name) })
		return err
	})
	return files, err
}

// Folders returns the names of the wanted folders within one, in order. It leaves out those that are not safe.
func (s *Server) Folders(ctx context.Context, dir string, wanted func(name string) bool) (names []string, err error) {
	err = s.inFolder(ctx, "list", dir, func(d *session, dir string) (err error) {
		names, err = d.folders(ctx, dir, func(name string) bool { return IsSafe(name) && wanted(name) })
		return err
	})
	slices.Sort(names)
	return names, err
}

// Stat returns a file as it is now.
func (s *Server) Stat(ctx context.Context, p Path) (File, error) {
	found := File{Path: p}
	err := s.onFile(ctx, "find", p, func(d *session, file string) (err error) {
		found.Stamp, err = d.stat(ctx, file)
		return err
	})
	return found, err
}

// ErrUnconfirmed means that a rename got no answer, and that its file is gone since.
var ErrUnconfirmed = errors.New("the rename may have been carried out")

// Rename moves a file. It returns [fs.ErrExist] if the new name is taken.
func (s *Server) Rename(ctx context.Context, f File, to Path) error {
	return s.move(ctx, f, to, driver.rename)
}

// Publish is [Server.Rename] for a file that must appear only once, even if its reader removes it at
// once. If it fails, it may leave the file empty, and can be called again with that.
func (s *Server) Publish(ctx context.Context, f File, to Path) error {
	return s.move(ctx, f, to, func(d driver, ctx context.Context, from, to string) error {
		if bucket, lacksRename := d.(*s3Driver); lacksRename {
			return bucket.publish(ctx, from, to)
		}
		return d.rename(ctx, from, to)
	})
}

func (s *Server) move(ctx context.Context, f File, to Path, rename func(driver, context.Context, string, string) error) error {
	if err := checkName(to); err != nil {
		return err
	}
	tries := 0
	err := s.onFile(ctx, "move", f.Path, func(d *session, file string) error {
		tries++
		if err := d.confirm(ctx, file, f.Stamp); err != nil {
			return err
		}
		return rename(d.driver, ctx, file, s.resolve(to))
	})
	if tries > 1 && errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w; %w", err, ErrUnconfirmed)
	}
	return err
}

// Remove deletes a file.
func (s *Server) Remove(ctx context.Context, f File) error {
	return s.onFile(ctx, "delete", f.Path, func(d *session, file string) error {
		if err := d.confirm(ctx, file, f.Stamp); err != nil {
			return err
		}
		if bucket, hasConditions := d.driver.(*s3Driver); hasConditions {
			return bucket.removeIfStill(ctx, file, f.Stamp)
		}
		return d.remove(ctx, file)
	})
}

// Clear deletes whatever has a name, whole or half uploaded, if anything has.
func (s *Server) Clear(ctx context.Context, p Path) error {
	err := s.onFile(ctx, "delete", p, func(d *session, file string) error {
		if bucket, keepsParts := d.driver.(*s3Driver); keepsParts {
			bucket.removeParts(ctx, file)
		}
		return d.remove(ctx, file)
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// checkVacant is for the servers that would rename one file over another.
func checkVacant(ctx context.Context, d driver, file string) error {
	_, err := d.stat(ctx, file)
	switch {
	case err == nil:
		return fs.ErrExist
	case errors.Is(err, fs.ErrNotExist):
		return nil
	}
	return err
}
