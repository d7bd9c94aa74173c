package parquetrows_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/weir/weir/internal/record/parquetrows"
)

func fixture(t testing.TB, name string) []byte {
	content, err := os.ReadFile("testdata/" + name + ".parquet")
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func read(file []byte) (string, error) {
	rows, err := parquetrows.Open(bytes.NewReader(file), int64(len(file)))
	if err != nil {
		return "", err
	}
	text, err := io.ReadAll(rows)
	return string(text), err
}

const fromArrow = `{"id":"a\"\u000a","charge":-12345678901234567890.0128,"octets":18446744073709551615,"share":0.1,"at":"2026-03-26T14:30:00.25Z",` +
	`"day":"2026-03-26","clock":"1h30m0s","raw":"ff","legs":[{"cell":1,"hops":[2,3]},null,{"cell":null,"hops":[]}],"tags":{"1":true,"2":null}}
{"id":"é","charge":0.0100,"octets":0,"share":"NaN","at":"1969-12-31T23:59:59.5Z","day":null,"clock":null,"raw":"","legs":[],"tags":{}}
{"id":null,"charge":null,"octets":null,"share":null,"at":null,"day":null,"clock":null,"raw":null,"legs":null,"tags":null}
`

// Offsets into this text are stored, so it must never change.
func TestFilesOfOtherSoftwareBecomeLines(t *testing.T) {
	for name, want := range map[string]string{
		"snappy": fromArrow, "zstd_v2": fromArrow, "gzip_int96": fromArrow, "empty": "",
		"duckdb": `{"small":-1.50,"large":0.000001,"local":"2026-03-26T14:30:00","id":"00112233-4455-6677-8899-aabbccddeeff","lists":[[1],[]],"tags":{"k":{"n":1}}}` + "\n",
	} {
		if got, err := read(fixture(t, name)); got != want || err != nil {
			t.Errorf("%s: got %s%v\nwant %s", name, got, err, want)
		}
	}
}

func TestWhatCannotBeReadIsRefused(t *testing.T) {
	whole := string(fixture(t, "snappy"))
	// The first page's header has its type, and then its size as a varint.
	const sizeAt = len("PAR1\x15\x04\x15")
	for file, want := range map[string]string{
		whole[:len(whole)-1]:                                       `it does not end in "PAR1"`,
		"PAR1\xff\xff\xff\x7fPAR1":                                 "its footer claims 2147483647 bytes",
		string(fixture(t, "brotli")):                               "row group 1: column id: weir cannot read the codec BROTLI",
		whole[:sizeAt] + "\x02" + whole[sizeAt+1:]:                 "column id: a page does not unpack to the 1 bytes that it claims",
		whole[:sizeAt] + "\xfe\xff\xff\xff\x0f" + whole[sizeAt+1:]: "column id: one page of each column comes to over the limit",
	} {
		if _, err := read([]byte(file)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func FuzzFile(f *testing.F) {
	for _, name := range []string{"snappy", "zstd_v2", "duckdb"} {
		f.Add(fixture(f, name))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		text, _ := read(file) // what comes before any damage must be sound too
		for line := range strings.Lines(text) {
			if !json.Valid([]byte(line)) {
				t.Fatalf("%q is not JSON", line)
			}
		}
	})
}
