package upload

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/weir/weir/internal/agents/internal/outfile"
	"github.com/weir/weir/internal/connect/remote"
	"github.com/weir/weir/pkg/agent"
)

// idFile holds the ID by which a folder is told from another of the same path. It is named so that
// a server's job that removes old temporary files takes it first.
const idFile = outfile.IDFile + ".tmp"

// places returns where an attempt's nth file can wait: in the output folder and, if that has a
// parent, beside it.
func (u *uploader) places(attempt agent.Attempt, nth int) (inside, beside remote.Path) {
	inside = remote.Path{Dir: u.settings.Dir, Name: outfile.HiddenName(attempt, u.owner, nth)}
	if dir := inside.Dir; path.Dir(dir) != dir && path.Base(dir) != ".." {
		beside = remote.Path{Dir: outfile.Beside(dir), Name: inside.Name}
	}
	return inside, beside
}

// choosePlace keeps the file out of the consumer's reach if the server allows that.
func (u *uploader) choosePlace(ctx context.Context, attempt agent.Attempt, nth int) (note, error) {
	inside, beside := u.places(attempt, nth)
	n := note{Account: u.server.Account(), Hidden: inside}
	if err := u.server.MakeDir(ctx, inside.Dir); err != nil {
		return n, err
	}
	if beside.Name != "" && !u.confined {
		switch err := u.moveOut(ctx, inside, beside); {
		case err == nil:
			n.Hidden, n.Dir = beside, inside.Dir
		case errors.Is(err, remote.ErrSwept): // which says nothing of the way out
		case errors.Is(err, agent.ErrOutage), errors.Is(err, agent.ErrFatal):
			return n, err
		default:
			u.confined = !errors.Is(err, fs.ErrNotExist)
		}
	}
	var err error
	n.FolderID, err = u.folderID(ctx, n.Hidden.Dir)
	return n, err
}

// moveOut makes an empty file in the output folder, so that it gets the rights of a file there,
// and moves it out. That shows that the way back is open too.
func (u *uploader) moveOut(ctx context.Context, inside, beside remote.Path) error {
	if err := u.server.MakeDir(ctx, beside.Dir); err != nil {
		return err
	}
	return u.putAs(ctx, inside, beside, strings.NewReader(""))
}

// putAs sends a file under one name, and then gives it another.
func (u *uploader) putAs(ctx context.Context, draft, final remote.Path, content io.Reader) error {
	if err := u.server.Put(ctx, draft, content); err != nil {
		return err
	}
	file, err := u.server.Stat(ctx, draft)
	if err != nil {
		return err
	}
	return u.server.Rename(ctx, file, final)
}

// folderID returns that of a folder, and gives it one if it has none. It returns "" from a server
// that keeps none, so that a file which is missing there is never taken for published.
func (u *uploader) folderID(ctx context.Context, dir string) (string, error) {
	id, err := u.readID(ctx, dir)
	if errors.Is(err, fs.ErrNotExist) {
		draft := remote.Path{Dir: dir, Name: idFile + "-" + rand.Text()}
		if u.putAs(ctx, draft, remote.Path{Dir: dir, Name: idFile}, strings.NewReader(rand.Text())) != nil {
			_ = u.server.Clear(ctx, draft) // most likely another batch was quicker
		}
		id, err = u.readID(ctx, dir)
	}
	if errors.Is(err, agent.ErrOutage) {
		return "", err
	}
	return id, nil
}

func (u *uploader) readID(ctx context.Context, dir string) (string, error) {
	var id strings.Builder
	if err := u.download(ctx, remote.Path{Dir: dir, Name: idFile}, &id); err != nil {
		return "", err
	}
	return id.String(), nil
}

func (u *uploader) download(ctx context.Context, p remote.Path, to io.Writer) error {
	file, err := u.server.Stat(ctx, p)
	if err != nil {
		return err
	}
	content := u.server.Read(ctx, file, 0, file.Size)
	defer content.Close()
	_, err = io.Copy(to, content)
	return err
}

// Restage implements [agent.Restager].
func (u *uploader) Restage(ctx context.Context, staged agent.Staged, all io.Reader) error {
	var n note
	if err := json.Unmarshal(staged.Note, &n); err != nil {
		return err
	}
	content, err := n.OwnCopy(all)
	if err != nil {
		return err
	}
	if err := u.server.MakeDir(ctx, n.Hidden.Dir); err != nil {
		return err
	}
	// A publication that came to nothing can leave the file empty.
	if left, err := u.server.Stat(ctx, n.Hidden); err == nil && left.Size == 0 {
		if err := u.server.Remove(ctx, left); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	draft := remote.Path{Dir: n.Hidden.Dir, Name: n.Hidden.Name + "-" + rand.Text()}
	err = u.putAs(ctx, draft, n.Hidden, content)
	if err != nil {
		_ = u.server.Clear(ctx, draft) // the cause is known
	}
	// If a sweep has taken it again, the next try to publish it finds that out.
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, remote.ErrSwept) || errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

// Discard takes the last file first, so that after a crash the others are found again.
func (u *uploader) Discard(ctx context.Context, lost agent.Attempt) error {
	last, err := u.findLast(ctx, lost)
	for nth := last; nth >= 0 && err == nil; nth-- {
		err = u.discard(ctx, lost, nth)
	}
	return err
}

// findLast returns the number of the first file that an attempt has not left whole. It may have begun that.
func (u *uploader) findLast(ctx context.Context, lost agent.Attempt) (nth int, _ error) {
	if len(u.SplitFields()) == 0 {
		return 0, nil
	}
	for ; ; nth++ {
		inside, beside := u.places(lost, nth)
		_, err := u.server.Stat(ctx, inside)
		if errors.Is(err, fs.ErrNotExist) && beside.Name != "" {
			_, err = u.server.Stat(ctx, beside)
		}
		if errors.Is(err, agent.ErrOutage) {
			return 0, err
		}
		if err != nil {
			return nth, nil //nolint:nilerr // a server that refuses to show a file has none to remove
		}
	}
}

func (u *uploader) discard(ctx context.Context, lost agent.Attempt, nth int) error {
	inside, beside := u.places(lost, nth)
	if beside.Name != "" {
		// A server that refuses this folder has nothing in it.
		if err := u.server.Clear(ctx, beside); errors.Is(err, agent.ErrOutage) {
			return err
		}
	}
	return u.server.Clear(ctx, inside)
}
