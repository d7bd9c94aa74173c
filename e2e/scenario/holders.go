package scenario

import (
	"bytes"
	"compress/gzip"
	"database/sql"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"
	"github.com/rogpeppe/go-internal/testscript"
	_ "modernc.org/sqlite"
)

// holders prints the files that hold a number.
func holders(ts *testscript.TestScript, args []string) {
	out := ts.Stdout() // which replaces what the last command has printed
	for _, dir := range args[1:] {
		found, err := Holders(args[0], ts.MkAbs(dir))
		ts.Check(err)
		for _, name := range found {
			fmt.Fprintln(out, name)
		}
	}
}

// Holders returns the files of a folder that hold a whole number, as text or as an int, however it is wrapped.
// It shares no code with weir erase.
func Holders(number, dir string) (found []string, _ error) {
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		cells := [][]byte{content}
		if err == nil && strings.HasSuffix(path, ".db") {
			cells, err = appendDatabase(cells, content)
		} else if err == nil && strings.HasSuffix(path, ".parquet") {
			cells, err = appendParquet(nil, content)
		}
		if slices.ContainsFunc(cells, func(cell []byte) bool { return Holds(number, cell) }) {
			found = append(found, path)
		}
		return err
	})
	return found, err
}

var base64String = regexp.MustCompile(`"[A-Za-z0-9+/]{16,}=*"`)

// Holds reports whether some bytes hold a whole number, also within zstd, gzip or base64.
func Holds(number string, data []byte) bool {
	asInt, _ := strconv.ParseInt(number, 10, 64)
	if regexp.MustCompile(`(^|\D)`+number+`(\D|$)`).Match(data) || bytes.Contains(data, binary.AppendVarint(nil, asInt)) {
		return true
	}
	var inner [][]byte
	for _, quoted := range base64String.FindAll(data, -1) {
		decoded, _ := base64.StdEncoding.DecodeString(strings.Trim(string(quoted), `"`))
		inner = append(inner, decoded)
	}
	// What is damaged is searched as far as it goes.
	if unpacked, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
		plain, _ := io.ReadAll(unpacked)
		inner = append(inner, plain)
	}
	if bytes.HasPrefix(data, []byte("\x28\xb5\x2f\xfd")) {
		unpacked, _ := zstd.NewReader(bytes.NewReader(data), zstd.WithDecoderConcurrency(1))
		plain, _ := io.ReadAll(unpacked)
		inner = append(inner, plain)
	}
	return slices.ContainsFunc(inner, func(data []byte) bool { return Holds(number, data) })
}

// appendDatabase adds each cell of a SQLite file. It reads a copy, since to open the file would empty its log.
func appendDatabase(cells [][]byte, content []byte) ([][]byte, error) {
	dir, err := os.MkdirTemp("", "holders")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	if err := os.WriteFile(filepath.Join(dir, "db"), content, 0o600); err != nil {
		return nil, err
	}
	db, err := sql.Open("sqlite", filepath.Join(dir, "db"))
	if err != nil {
		return nil, err
	}
	defer db.Close()
	queries, err := column(db, `SELECT format('SELECT "%s" FROM "%s"', c.name, t.name) FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table'`)
	for _, query := range queries {
		more, columnErr := column(db, string(query))
		cells = append(cells, more...)
		err = errors.Join(err, columnErr)
	}
	return cells, err
}

func column(db *sql.DB, query string) (cells [][]byte, _ error) {
	rows, err := db.Query(query)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var cell []byte
		if err := rows.Scan(&cell); err != nil {
			return nil, err
		}
		cells = append(cells, cell)
	}
	return cells, rows.Err()
}

func appendParquet(cells [][]byte, content []byte) ([][]byte, error) {
	reader := parquet.NewReader(bytes.NewReader(content))
	rows := make([]parquet.Row, reader.NumRows())
	if _, err := reader.ReadRows(rows); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	for _, value := range slices.Concat(rows...) {
		cells = append(cells, []byte(value.String()))
	}
	return cells, reader.Close()
}
