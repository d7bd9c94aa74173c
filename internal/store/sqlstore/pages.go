package sqlstore

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/weir/weir/internal/batch/usage"
	"github.com/weir/weir/internal/infra/durable"
	"github.com/weir/weir/internal/infra/sqldb"
	"github.com/weir/weir/internal/store"
)

// The folders that hold the large pages of usage and of trails, if a store has a [Store.Folder].
const (
	UsageFolder = "recent"
	TrailFolder = "trails"
)

// pageTable is a table of pages. A row whose column is empty has its page in a file of the folder.
type pageTable struct{ name, column, folder string }

var (
	usagePages = pageTable{"usage_pages", "data", UsageFolder}
	trailPages = pageTable{"trails", "notes", TrailFolder}
)

const (
	// maxInline is the largest page that SQLite holds itself. It takes several times as long as a file for more.
	maxInline = 64 << 10
	// orphanAge is how long a page's file may lack its row.
	orphanAge = time.Hour
	// A file ends with trailerMark and the page's checksum. The mark's first byte can start no column of usage.
	trailerMark = "checksum"
	trailerSize = len(trailerMark) + 8

	ofPage = ` WHERE txn = $1 AND attempt = $2 AND page = $3`
	// ofLosers keeps the winner's also from a late message that names none.
	ofLosers = ` WHERE txn = $1 AND attempt != $2 AND attempt NOT IN (SELECT attempt FROM audits WHERE txn = $1)`
)

func pageName(id store.PageID) string { return fmt.Sprintf("%d-%d-%d", id.TxnID, id.Number, id.Page) }

func (s *Store) pagePath(t pageTable, id store.PageID) string {
	return filepath.Join(s.Folder, t.folder, pageName(id))
}

func trailerOf(page []byte) []byte {
	return binary.LittleEndian.AppendUint64([]byte(trailerMark), xxh3.Hash(page))
}

// placePage writes a large page to its file, and returns what its row is to hold.
func (s *Store) placePage(t pageTable, id store.PageID, page []byte) (inRow []byte, _ error) {
	if s.Folder == "" || len(page) <= maxInline {
		return page, nil
	}
	path := s.pagePath(t, id)
	if err := durable.MakeDir(filepath.Dir(path)); err != nil {
		return nil, err
	}
	file, err := durable.Create(path)
	if err != nil {
		return nil, err
	}
	if _, err = file.WriteCold(page); err == nil {
		_, err = file.Write(trailerOf(page))
	}
	if err := errors.Join(err, file.Finish()); err != nil {
		return nil, errors.Join(err, os.Remove(path)) // on a full disk, each try would leave one
	}
	return []byte{}, nil
}

// dropPages removes some pages, and after the commit their files. It returns how many.
func (s *Store) dropPages(tx sqldb.Tx, t pageTable, where string, args ...any) (int, error) {
	dropped, err := sqldb.Collect(sqldb.Select(tx.Reader, pageIDColumns, `DELETE FROM `+t.name+where+` RETURNING txn, attempt, page`, args...))
	if s.Folder != "" {
		tx.Then(func() {
			for _, id := range dropped {
				_ = os.Remove(s.pagePath(t, id)) // it may have none, and a sweep gets any that stays
			}
		})
	}
	return len(dropped), err
}

func pageIDColumns(id *store.PageID) []any { return []any{&id.TxnID, &id.Number, &id.Page} }

func (s *Store) readPage(ctx context.Context, t pageTable, id store.PageID) ([]byte, error) {
	if page, err := s.pageInRow(ctx, t, id); err != nil || len(page) > 0 {
		return page, err
	}
	path := s.pagePath(t, id)
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if page, err := s.pageInRow(ctx, t, id); err != nil || len(page) > 0 { // it has just been removed or replaced
			return page, err
		}
	} else if err != nil {
		return nil, err
	}
	end := max(len(content)-trailerSize, 0)
	page, trailer := content[:end], content[end:]
	switch {
	case bytes.Equal(trailer, trailerOf(page)):
		return page, nil
	case t == usagePages && usage.IsWhole(content): // an earlier weir wrote no trailer
		return content, nil
	}
	return nil, fmt.Errorf("%s %w", path, store.ErrLost)
}

func (s *Store) pageInRow(ctx context.Context, t pageTable, id store.PageID) (page []byte, err error) {
	err = required(s.db.Read(ctx).Get([]any{&page}, `SELECT `+t.column+` FROM `+t.name+ofPage, id.TxnID, id.Number, id.Page))
	return page, err
}

// pageFile is the file of a page, or a draft of one that an earlier weir has left.
type pageFile struct {
	store.PageID
	fs.FileInfo
}

// pageFiles leaves out any file that weir has not put in the folder.
func (s *Store) pageFiles(t pageTable) (files []pageFile) {
	if s.Folder == "" {
		return nil
	}
	entries, _ := os.ReadDir(filepath.Join(s.Folder, t.folder)) // there may be none
	for _, entry := range entries {
		var id store.PageID
		_, _ = fmt.Sscanf(entry.Name(), "%d-%d-%d", &id.TxnID, &id.Number, &id.Page) // the next line checks it
		isOwn := strings.HasPrefix(entry.Name()+"-", pageName(id)+"-")
		if info, err := entry.Info(); err == nil && isOwn {
			files = append(files, pageFile{id, info})
		}
	}
	return files
}

// sweepPages removes the files that no row names, once they are old or, with audited, their batch has ended.
func (s *Store) sweepPages(ctx context.Context, t pageTable, audited bool) error {
	for _, file := range s.pageFiles(t) {
		isDue := time.Since(file.ModTime()) >= orphanAge
		if !isDue && audited {
			var err error
			if isDue, err = isAudited(s.db.Read(ctx), file.TxnID); err != nil {
				return err
			}
		}
		if !isDue {
			continue
		}
		isNamed, err := s.db.Read(ctx).Get([]any{new(int)},
			`SELECT 1 FROM `+t.name+ofPage+` AND coalesce(length(`+t.column+`), 0) = 0`, file.TxnID, file.Number, file.Page)
		if err == nil && (!isNamed || file.Name() != pageName(file.PageID)) {
			err = os.Remove(filepath.Join(s.Folder, t.folder, file.Name()))
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// isAudited reports whether a batch has ended.
func isAudited(r sqldb.Reader, txnID int64) (bool, error) {
	return r.Get([]any{new(int)}, `SELECT 1 FROM audits WHERE txn = $1`, txnID)
}
