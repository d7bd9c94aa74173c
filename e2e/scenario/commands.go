package scenario

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/rogpeppe/go-internal/testscript"
)

type command = func(ts *testscript.TestScript, negated bool, args []string)

// Commands is what a scenario can type, beside testscript's own. Those that write a
// file leave it settled, and TEXT may hold Go's escapes.
var Commands = map[string]command{
	"weir":    define("ARG... (must succeed)", 0, func(ts *testscript.TestScript, args []string) { exits(ts, append([]string{"0", "weir"}, args...)) }),
	"exits":   define("CODE PROGRAM ARG...", 2, exits),
	"balance": define("NAME=COUNT... (of the JSON just printed; the other counts must be 0)", 0, balance),
	"rows":    define("DIR ROW... (all that its files hold, sorted)", 1, rows(nil)),
	"amounts": define("DIR ROW... (as rows, without the column that says what a row corrects)", 1, rows(regexp.MustCompile(`(?m),\d+/[^,\n]+$`))),
	"await":   define("DIR COUNT (of rows)", 2, await),
	"ls":      define("DIR (hidden files too)", 1, ls),
	"append":  define("FILE TEXT [TIMES]", 2, appendText),
	"replace": define("FILE TEXT TEXT", 3, replace),
	"cut":     define("FILE COUNT (of bytes, off its end)", 2, cut),
	"until":   define("REGEXP PROGRAM ARG... (runs it until its output matches)", 2, until),
	"capture": define("NAME REGEXP (sets a variable to its group in the output)", 2, capture),
	"holders": define("NUMBER DIR... (prints the files that hold it, however it is wrapped)", 2, holders),
	"age":     define("PATH", 1, func(ts *testscript.TestScript, args []string) { ts.Check(Age(ts.MkAbs(args[0]))) }),
	"touch":   define("FILE (as if it had just been written)", 1, touch),
	"gzip":    define("FILE TO", 2, compress(func(to io.Writer) (io.WriteCloser, error) { return gzip.NewWriter(to), nil })),
	"zip":     define("TO FILE...", 2, archive),
	"zstd":    define("FILE TO", 2, compress(func(to io.Writer) (io.WriteCloser, error) { return zstd.NewWriter(to) })),
}

func define(usage string, required int, work func(*testscript.TestScript, []string)) command {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated || len(args) < required {
			ts.Fatalf("expected no ! and the arguments %s", usage)
		}
		work(ts, args)
	}
}

func exits(ts *testscript.TestScript, args []string) {
	code, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ran := errors.AsType[*exec.ExitError](err); ran {
		code, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if code != number(ts, args[0]) {
		ts.Fatalf("the exit code is %d, not %s", code, args[0])
	}
}

func until(ts *testscript.TestScript, args []string) {
	wanted := regexp.MustCompile("(?m)" + args[0])
	for start := time.Now(); time.Since(start) < Timeout; Pause(start) {
		if err := ts.Exec(args[1], args[2:]...); err == nil && wanted.MatchString(ts.ReadFile("stdout")) {
			return
		}
	}
	ts.Fatalf("the output never matched")
}

// Pause parts two tries of a wait. It grows with the wait, so that polls leave the cores to what they wait for.
func Pause(start time.Time) {
	time.Sleep(min(50*time.Millisecond+time.Since(start)/4, 500*time.Millisecond))
}

func capture(ts *testscript.TestScript, args []string) {
	found := regexp.MustCompile("(?m)" + args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if found == nil {
		ts.Fatalf("the output does not match")
	}
	ts.Setenv(args[0], found[1])
}

func balance(ts *testscript.TestScript, args []string) {
	var got map[string]any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &got))
	want := map[string]string{"in": "0", "created": "0", "out": "0", "filtered": "0", "duplicates": "0", "errors": "0", "aggregated": "0", "cancelled": "0"}
	for _, arg := range args {
		name, count, _ := strings.Cut(arg, "=")
		want[name] = count
	}
	for name, count := range want {
		if fmt.Sprint(got[name]) != count {
			ts.Fatalf("%s is %v, not %s", name, got[name], count)
		}
	}
}

// rows leaves out of the files what matches omit.
func rows(omit *regexp.Regexp) func(*testscript.TestScript, []string) {
	return func(ts *testscript.TestScript, args []string) {
		found, err := ReadRows(ts.MkAbs(args[0]))
		ts.Check(err)
		var want strings.Builder
		for _, row := range args[1:] {
			want.WriteString(row + "\n")
		}
		got := strings.Join(found, "")
		if omit != nil {
			got = omit.ReplaceAllString(got, "")
		}
		if got != want.String() {
			ts.Fatalf("%s holds:\n%s", args[0], got)
		}
	}
}

func await(ts *testscript.TestScript, args []string) {
	ts.Check(AwaitRows(ts.MkAbs(args[0]), number(ts, args[1])))
}

func ls(ts *testscript.TestScript, args []string) {
	visible, hidden, err := List(ts.MkAbs(args[0]))
	ts.Check(err)
	_, err = io.WriteString(ts.Stdout(), strings.Join(append(hidden, visible...), " "))
	ts.Check(err)
}

func appendText(ts *testscript.TestScript, args []string) {
	text := unescape(ts, args[1])
	if len(args) > 2 {
		text = strings.Repeat(text, number(ts, args[2]))
	}
	write(ts, args[0], os.O_APPEND, text)
}

func replace(ts *testscript.TestScript, args []string) {
	content, old := ts.ReadFile(args[0]), unescape(ts, args[1])
	if !strings.Contains(content, old) {
		ts.Fatalf("%s does not hold %q", args[0], old)
	}
	write(ts, args[0], os.O_TRUNC, strings.ReplaceAll(content, old, unescape(ts, args[2])))
}

func cut(ts *testscript.TestScript, args []string) {
	content := ts.ReadFile(args[0])
	write(ts, args[0], os.O_TRUNC, content[:len(content)-number(ts, args[1])])
}

func touch(ts *testscript.TestScript, args []string) {
	ts.Check(os.Chtimes(ts.MkAbs(args[0]), time.Now(), time.Now()))
}

func compress(newWriter func(io.Writer) (io.WriteCloser, error)) func(*testscript.TestScript, []string) {
	return func(ts *testscript.TestScript, args []string) {
		var packed bytes.Buffer
		writer, err := newWriter(&packed)
		ts.Check(err)
		_, err = io.WriteString(writer, ts.ReadFile(args[0]))
		ts.Check(errors.Join(err, writer.Close()))
		write(ts, args[1], os.O_TRUNC, packed.String())
	}
}

func archive(ts *testscript.TestScript, args []string) {
	var files []string
	for _, name := range args[1:] {
		files = append(files, name, ts.ReadFile(name))
	}
	packed, err := Zip(files...)
	ts.Check(err)
	write(ts, args[0], os.O_TRUNC, packed)
}

// Zip returns an archive of some files, each given as its name and its content. Every other one is compressed.
func Zip(files ...string) (string, error) {
	var packed strings.Builder
	writer := zip.NewWriter(&packed)
	for i := 0; i < len(files); i += 2 {
		member, err := writer.CreateHeader(&zip.FileHeader{Name: files[i], Method: []uint16{zip.Deflate, zip.Store}[i/2%2]})
		if err == nil {
			_, err = io.WriteString(member, files[i+1])
		}
		if err != nil {
			return "", err
		}
	}
	err := writer.Close()
	return packed.String(), err
}

func write(ts *testscript.TestScript, name string, mode int, text string) {
	path := ts.MkAbs(name)
	ts.Check(os.MkdirAll(filepath.Dir(path), 0o777))
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|mode, 0o666)
	ts.Check(err)
	_, err = file.WriteString(text)
	ts.Check(errors.Join(err, file.Close(), Age(path)))
}

func unescape(ts *testscript.TestScript, text string) string {
	plain, err := strconv.Unquote(`"` + strings.ReplaceAll(text, `"`, `\"`) + `"`)
	ts.Check(err)
	return plain
}

func number(ts *testscript.TestScript, text string) int {
	n, err := strconv.Atoi(text)
	ts.Check(err)
	return n
}
