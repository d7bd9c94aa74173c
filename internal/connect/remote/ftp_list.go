package remote

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jlaffaye/ftp"
)

// Servers end a listing with the code of success even when they have not given all of it.
var (
	truncatedReply  = regexp.MustCompile(`(?im)^(?:226|250)[ -](.*truncated.*?)\r?$`)
	unreadableReply = regexp.MustCompile(`(?im)^(?:226|250)[ -](.*(?:failed to open|unable to read|out of memory).*?)\r?$`)
)

// listing is the answer to one command.
type listing struct {
	entries []*ftp.Entry
	// skipped means that the library has dropped lines which it could not parse.
	skipped bool
	// cut wraps [ErrCutListing] if the server has said that there may be more.
	cut error
}

func cutOf(dialogue string) error {
	if said := truncatedReply.FindStringSubmatch(dialogue); said != nil {
		return fmt.Errorf("%w, and says %q; raise its limit, which is LimitRecursion in Pure-FTPd, or move collected files out of the folder",
			ErrCutListing, said[1])
	}
	if said := unreadableReply.FindStringSubmatch(dialogue); said != nil {
		return fmt.Errorf("%w, and says %q; see that the user may read the folder", ErrCutListing, said[1])
	}
	return nil
}

// describe lists the current folder with MLSD or LIST, whichever the session was made for.
func (d *ftpDriver) describe(options string) (l listing, err error) {
	dialogue, lines := d.transcript.record(func() { l.entries, err = d.conn.List(options) })
	l.skipped = lines > len(l.entries)
	l.cut = cutOf(dialogue)
	return l, transferred(err)
}

// names lists the current folder with NLST.
func (d *ftpDriver) names() (l listing, err error) {
	var names []string
	dialogue, _ := d.transcript.record(func() { names, err = d.conn.NameList("") })
	err = transferred(err)
	// Some servers take an empty folder for an error.
	if err != nil && (ftpCode(err) == 0 || !strings.Contains(strings.ToLower(err.Error()), "no files")) {
		return l, err
	}
	for _, name := range names {
		l.entries = append(l.entries, &ftp.Entry{Name: strings.TrimPrefix(name, "./")})
	}
	l.cut = cutOf(dialogue)
	return l, nil
}

func (d *ftpDriver) list(ctx context.Context, dir string, wanted func(string) bool) (map[string]Stamp, error) {
	// As an argument, the folder's name could be taken for a pattern.
	if err := d.enter(ctx, dir); err != nil {
		return nil, err
	}
	files := map[string]Stamp{}
	rest, err := d.listWithStamps(files, wanted)
	if err == nil && rest.cut != nil {
		rest, err = d.extend(ctx, dir, rest)
	}
	if err != nil {
		return nil, err
	}
	for _, entry := range rest.entries {
		if _, known := files[entry.Name]; known || entry.Type == ftp.EntryTypeFolder || !wanted(entry.Name) {
			continue
		}
		if stamp, err := d.stat(ctx, path.Join(dir, entry.Name)); err == nil {
			files[entry.Name] = stamp
		} else if !errors.Is(err, fs.ErrNotExist) { // which is also said of a folder
			return nil, err
		}
	}
	return files, rest.cut
}

// folders tries to enter each name, since only some servers say which are folders.
func (d *ftpDriver) folders(ctx context.Context, dir string, wanted func(string) bool) (names []string, _ error) {
	if err := d.enter(ctx, dir); err != nil {
		return nil, err
	}
	listed, err := d.names()
	if err != nil {
		return nil, err
	}
	for _, entry := range listed.entries {
		if !wanted(entry.Name) {
			continue
		}
		if err := d.enter(ctx, path.Join(dir, entry.Name)); err == nil {
			names = append(names, entry.Name)
		} else if !d.isAnswer(err) && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return names, listed.cut
}

// listWithStamps adds to files what MLSD tells. It returns the names that are left to be asked
// about one by one, since LIST has no fixed form, and no seconds.
func (d *ftpDriver) listWithStamps(files map[string]Stamp, wanted func(string) bool) (rest listing, err error) {
	if !d.conn.IsTimePreciseInList() || !d.conn.IsGetTimeSupported() {
		return d.names()
	}
	described, err := d.describe("")
	if err != nil {
		return listing{}, err
	}
	if described.skipped {
		return d.names()
	}
	for _, entry := range described.entries {
		if entry.Type == ftp.EntryTypeFile && wanted(entry.Name) {
			files[entry.Name] = Stamp{int64(entry.Size), strconv.FormatInt(entry.Time.Unix(), 10)}
		}
	}
	return listing{cut: described.cut}, nil
}

// extend adds to a listing that was cut the first and the last names in order, which are all if they
// meet. Patterns are no help, since Pure-FTPd refuses every one in a folder that is over its limit.
func (d *ftpDriver) extend(ctx context.Context, dir string, l listing) (listing, error) {
	first, last, err := d.listBothEnds(ctx, dir)
	if ftpCode(err) != 0 { // the server allows no second session, or no such options
		return l, nil
	}
	if err != nil {
		return listing{}, err
	}
	l.entries = slices.Concat(l.entries, first.entries, last.entries)
	if meet(first, last) {
		l.cut = nil
	}
	return l, nil
}

// listBothEnds takes a session of its own, since the library sends either MLSD or LIST, but not both.
func (d *ftpDriver) listBothEnds(ctx context.Context, dir string) (first, last listing, err error) {
	other, err := d.signIn(ftp.DialWithForceListHidden(true))
	if err != nil {
		return first, last, err
	}
	defer other.close()
	if err := other.enter(ctx, dir); err != nil {
		return first, last, err
	}
	if first, err = other.describe(""); err != nil {
		return first, last, err
	}
	last, err = other.describe("-r")
	return first, last, err
}

// meet reports whether a listing in rising order and one in falling order leave no gap.
func meet(first, last listing) bool {
	if first.skipped || last.skipped || len(first.entries) < 2 || len(last.entries) < 2 {
		return false
	}
	rising := func(a, b *ftp.Entry) int { return strings.Compare(a.Name, b.Name) }
	falling := func(a, b *ftp.Entry) int { return rising(b, a) }
	if !slices.IsSortedFunc(first.entries, rising) || !slices.IsSortedFunc(last.entries, falling) {
		return false
	}
	return rising(last.entries[len(last.entries)-1], first.entries[len(first.entries)-1]) <= 0
}
