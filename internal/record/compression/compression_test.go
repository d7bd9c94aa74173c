package compression_test

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/zstd"

	"github.com/weir/weir/internal/record/compression"
	"github.com/weir/weir/internal/record/wrapping"
)

func TestOpenReadsPlainAndCompressedAlike(t *testing.T) {
	for _, want := range []string{"", "a", "id,n\na,1\n"} {
		var packed bytes.Buffer
		compressor := gzip.NewWriter(&packed)
		if _, err := io.WriteString(compressor, want); errors.Join(err, compressor.Close()) != nil {
			t.Fatal("cannot compress")
		}
		for _, raw := range []io.Reader{strings.NewReader(want), &packed} {
			if got, err := io.ReadAll(compression.Open(raw, wrapping.AnyBytes)); err != nil || string(got) != want {
				t.Errorf("got %q and %v, want %q", got, err, want)
			}
		}
	}
}

// The body of a request that is cut off also fails once, and then ends as if it were whole.
func TestOpenKeepsAnErrorThatComesOnlyOnce(t *testing.T) {
	cutOff := iotest.TimeoutReader(strings.NewReader("id"))
	if got, err := io.ReadAll(compression.Open(cutOff, wrapping.AnyBytes)); !errors.Is(err, iotest.ErrTimeout) {
		t.Errorf("got %q and %v", got, err)
	}
}

// compressed returns some lines in each compressed form.
func compressed(t *testing.T) map[string][]byte {
	const content = "id,n\na,1\nb,2\n"
	var zipped, zstandard bytes.Buffer
	encoder, err := zstd.NewWriter(&zstandard)
	for _, compressor := range []io.WriteCloser{gzip.NewWriter(&zipped), encoder} {
		_, failure := io.WriteString(compressor, content)
		err = errors.Join(err, failure, compressor.Close())
	}
	if err != nil {
		t.Fatal(err)
	}
	return map[string][]byte{"gzip": zipped.Bytes(), "zstd": zstandard.Bytes(), "zip": []byte(archive(t, zip.Deflate, "a.csv", content))}
}

func TestAFailureToReadIsNeitherDamageNorTheEnd(t *testing.T) {
	for method, raw := range compressed(t) {
		for _, failure := range []error{syscall.EIO, io.ErrUnexpectedEOF} { // the second is that of a request which is cut off
			for at := range len(raw) + 1 {
				_, err := io.ReadAll(compression.NewReader(method, io.MultiReader(bytes.NewReader(raw[:at]), iotest.ErrReader(failure))))
				if !errors.Is(err, failure) || errors.Is(err, compression.ErrDamaged) {
					t.Errorf("%s with %q after %d bytes: got %v", method, failure, at, err)
				}
			}
		}
	}
}

func TestDataThatIsCutShortIsDamaged(t *testing.T) {
	for method, raw := range compressed(t) {
		for at := 4; at < len(raw); at++ {
			if _, err := io.ReadAll(compression.NewReader(method, bytes.NewReader(raw[:at]))); !errors.Is(err, compression.ErrDamaged) {
				t.Errorf("%s of %d bytes: got %v", method, at, err)
			}
		}
	}
}

// archive takes the name and the content of each file in turn.
func archive(t testing.TB, method uint16, files ...string) string {
	var packed strings.Builder
	writer := zip.NewWriter(&packed)
	for file := range slices.Chunk(files, 2) {
		member, err := writer.CreateHeader(&zip.FileHeader{Name: file[0], Method: method})
		if err == nil {
			_, err = io.WriteString(member, file[1])
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := writer.Close(); err != nil {
		t.Fatal(err)
	}
	return packed.String()
}

func TestOnlyWhatTheGoalNeedsIsUnwrapped(t *testing.T) {
	const utf16 = "\xff\xfea\x00\r\x00\xe9\x00"
	zipped := archive(t, zip.Deflate, "__MACOSX/._a", "x", "folder/", "", "a", utf16)
	for _, c := range []struct {
		goal              wrapping.Goal
		raw, method, want string
	}{
		{wrapping.AnyBytes, zipped, "", zipped},
		{wrapping.Records, zipped, "zip", utf16},
		{wrapping.Text, zipped, "zip/utf-16/cr", "a\r\né"},
		{wrapping.Text, "\xfe\xff\x00a", "utf-16", "a"},
		{wrapping.Text, "a\rb\r\nc\r", "cr", "a\r\nb\r\nc\r\n"},
		{wrapping.Text, "\"a\rb\"\r\r\n", "", "\"a\rb\"\r\r\n"},
		{wrapping.Text, `[{"a":1}]`, "", `[{"a":1}]`},
		{wrapping.Objects, "\uFEFF[\n {\"a\": 1.10},\n {}\n]\n[{}]", "array", "{\"a\":1.10}\n{}\n{}\n"},
		{wrapping.Objects, "[INFO] started\n", "", "[INFO] started\n"},
	} {
		method, content := compression.Unwrap(strings.NewReader(c.raw), c.goal)
		for _, content := range []io.Reader{content, compression.NewReader(method, strings.NewReader(c.raw))} {
			if got, err := io.ReadAll(content); method != c.method || string(got) != c.want || err != nil {
				t.Errorf("%q: got %q by %q, %v", c.raw, got, method, err)
			}
		}
	}
}

func TestWhatCannotBeUnwrappedSaysWhy(t *testing.T) {
	inner := archive(t, zip.Deflate, "a", "1")
	outer := archive(t, zip.Store, "a.zip", inner, "b", strings.Repeat("2", 200))
	for raw, want := range map[string]string{
		outer[:strings.Index(outer, inner)+len(inner)]:                "does not cover all of it",
		"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\r\x00":                      "is an .xls workbook",
		archive(t, zip.Store, "mimetype", "x", "content.xml", "<a/>"): "is an OpenDocument",
		inner + inner[:50]:                        "does not cover all of it",
		"\xff\xfea\x00b":                          "ends within a character",
		`[{"a":1},{"a"`:                           "the array data is cut short or damaged: after element 1",
		`[{"a":1}`:                                "the array data is cut short or damaged: it ends after element 1",
		`[{"a":1}] {}`:                            "something other than an array follows",
		`[{"a":"` + strings.Repeat("x", 17<<20):   "element 1 of the array is larger than the limit",
		archive(t, zip.Store, "a", "1", "b", "2"): `the zip archive holds 2 files, such as "a" and "b"`,
		archive(t, zip.Store, "a", "1", "a", "2"): "has the name or the bytes of another file",
		strings.Replace(archive(t, zip.Store, "a", "sound"), "sound", "spoil", 1): "checksum error",
	} {
		if _, err := io.ReadAll(compression.Open(strings.NewReader(raw), wrapping.Objects)); !errors.Is(err, compression.ErrDamaged) || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %s", raw, err, want)
		}
	}
}

func TestEachMemberIsAFileOfItsOwn(t *testing.T) {
	for _, method := range []uint16{zip.Store, zip.Deflate} {
		raw := strings.NewReader(archive(t, method, "a.csv", "first", ".hidden", "x", `..\b.csv`, "second"))
		members, err := compression.Members(raw, raw.Size(), wrapping.Records)
		var got string
		for _, member := range members {
			framed, framedErr := io.ReadAll(member.Open(raw))
			content, contentErr := io.ReadAll(compression.Open(bytes.NewReader(framed), wrapping.Records))
			got, err = got+fmt.Sprintf("%s %s %v;", member.Name, content, int64(len(framed)) == member.Size()), errors.Join(err, framedErr, contentErr)
		}
		if got != "a.csv first true;b.csv second true;" || err != nil {
			t.Errorf("method %d: got %s, %v", method, got, err)
		}
	}
}

func FuzzUnwrap(f *testing.F) {
	for _, seed := range []string{archive(f, zip.Store, "a", `[{"a":1}]`), "\xff\xfea\x00\r\x00b\x00"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		if _, err := compression.Members(strings.NewReader(raw), int64(len(raw)), wrapping.Objects); err != nil {
			t.Errorf("a fault in an archive passes for a failure to read it: %v", err)
		}
		method, content := compression.Unwrap(strings.NewReader(raw), wrapping.Objects)
		first, err := io.ReadAll(io.LimitReader(content, 1<<20))
		again, _ := io.ReadAll(io.LimitReader(compression.NewReader(method, strings.NewReader(raw)), 1<<20))
		if err == nil && !bytes.Equal(first, again) || err != nil && !errors.Is(err, compression.ErrDamaged) {
			t.Errorf("%s gives %q and %v, and then %q", method, first, err, again)
		}
	})
}

func TestOnlyTheNULsAtTheEndOfTextAreLeftOut(t *testing.T) {
	hole := strings.Repeat("\x00", 10_000)
	raw := hole + "a" + hole + "b\n" + hole
	for goal, want := range map[wrapping.Goal]string{wrapping.Records: raw, wrapping.Text: hole + "a" + hole + "b\n"} {
		_, content := compression.UnwrapFile(io.NewSectionReader(strings.NewReader(raw), 0, int64(len(raw))), goal)
		if got, err := io.ReadAll(content); string(got) != want || err != nil {
			t.Errorf("for the goal %d: got %d bytes, %v", goal, len(got), err)
		}
	}
}
