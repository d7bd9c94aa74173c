package erase

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"compress/bzip2"
	"errors"
	"io"
	"regexp"
	"slices"

	"github.com/weir/weir/internal/record/compression"
	"github.com/weir/weir/internal/record/standin"
	"github.com/weir/weir/internal/record/xlsx"
)

// hidden is what is known of bytes that are wrapped, so that no stand-in can be put into them. A later one outweighs an earlier.
type hidden int

const (
	holdsNothing hidden = iota
	unsearched
	holdsValue
)

// String goes on from the name of a place.
func (h hidden) String() string {
	if h == holdsValue {
		return "has the value within a workbook, an archive or compressed bytes, which weir cannot write"
	}
	return "has not been searched, since weir cannot unpack all of it"
}

// dropped takes the place of such bytes. It is no table and no record, so nothing reads it by mistake.
const dropped = "dropped by an erasure\n"

const (
	maxDepth = 5
	// maxZip bounds the memory of one archive.
	maxZip = 128 << 20
	// magicSize reaches that of a tar.
	magicSize = 262
)

type wrapper int

const (
	bare wrapper = iota
	inGzip
	inZstd
	inBzip2
	inZip
	inTar
	// inOther is what weir has no reader for.
	inOther
)

// otherMagics are those of xz, 7z, RAR, LZ4, compress, Snappy, old or locked Office files, PDF, Parquet, Avro, PGP, age and OpenSSL.
var otherMagics = []string{
	"\xfd7zXZ\x00", "7z\xbc\xaf\x27\x1c", "Rar!\x1a\x07", "\x04\x22\x4d\x18", "\x1f\x9d\x90", "\xff\x06\x00\x00sNaPpY", "\xd0\xcf\x11\xe0",
	"%PDF-", "PAR1\x15", "Obj\x01", "-----BEGIN PGP MESSAGE", "age-encryption.org/", "Salted__",
}

// wrapperOf returns how some bytes are wrapped, and all of them.
func wrapperOf(raw io.Reader) (wrapper, io.Reader) {
	all := bufio.NewReader(&sticky{Reader: raw})
	start, _ := all.Peek(magicSize) // a failure comes again
	has := func(magic string) bool { return bytes.HasPrefix(start, []byte(magic)) }
	switch {
	case has("\x1f\x8b\x08"):
		return inGzip, all
	case has("\x28\xb5\x2f\xfd"):
		return inZstd, all
	case has("BZh") && bytes.Index(start, []byte("1AY&SY")) == len("BZh9"):
		return inBzip2, all
	case has("PK\x03\x04"):
		return inZip, all
	case len(start) == magicSize && bytes.HasSuffix(start, []byte("\x00ustar")):
		return inTar, all
	case slices.ContainsFunc(otherMagics, has):
		return inOther, all
	}
	return bare, all
}

// sticky repeats the error with which its reader has ended.
type sticky struct {
	io.Reader
	err error
}

func (s *sticky) Read(p []byte) (n int, _ error) {
	if s.err == nil {
		n, s.err = s.Reader.Read(p)
	}
	return n, s.err
}

// copyBare puts the stand-in into bytes unless they are wrapped, since it would break those.
func (e *erasure) copyBare(to io.Writer, from io.Reader) (standin.Found, error) {
	kind, all := wrapperOf(from)
	if kind == bare {
		return e.replacer.Copy(to, all)
	}
	_, err := io.Copy(to, all)
	return standin.Found{}, err
}

// searchWrapped looks where copyBare does not. The error is a failure to read raw.
func (e *erasure) searchWrapped(raw io.Reader) (hidden, error) {
	source := &sticky{Reader: raw}
	within := holdsNothing
	if kind, all := wrapperOf(source); kind != bare {
		within = e.search(all, 0)
	}
	if source.err == io.EOF { //nolint:errorlint // only a bare EOF is the end
		return within, nil
	}
	return within, source.err
}

func (e *erasure) search(raw io.Reader, depth int) hidden {
	kind, all := wrapperOf(raw)
	switch {
	case kind == inOther || depth > maxDepth:
		return unsearched
	case kind == inGzip:
		return e.search(uncut{compression.NewReader("gzip", all)}, depth+1)
	case kind == inZstd:
		return e.search(compression.NewReader("zstd", all), depth+1)
	case kind == inBzip2:
		return e.search(bzip2.NewReader(all), depth+1)
	case kind == inZip:
		return e.searchZip(all, depth+1)
	case kind == inTar:
		return e.searchTar(all, depth+1)
	}
	switch found, err := e.replacer.Copy(io.Discard, all); {
	case found.Any():
		return holdsValue
	case err != nil:
		return unsearched
	}
	return holdsNothing
}

// uncut ends where a gzip file is cut short, since all that it has up to there has been unpacked.
type uncut struct{ io.Reader }

func (u uncut) Read(p []byte) (int, error) {
	n, err := u.Reader.Read(p)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = io.EOF
	}
	return n, err
}

func (e *erasure) searchTar(raw io.Reader, depth int) (within hidden) {
	for archive := tar.NewReader(raw); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return within
		} else if err != nil {
			return max(within, unsearched)
		}
		within = max(within, e.searchName(header.Name), e.search(archive, depth))
	}
}

func (e *erasure) searchZip(raw io.Reader, depth int) (within hidden) {
	content, err := io.ReadAll(io.LimitReader(raw, maxZip+1))
	if err != nil || len(content) > maxZip {
		return unsearched
	}
	archive, err := zip.NewReader(bytes.NewReader(content), int64(len(content)))
	if err != nil {
		return unsearched
	}
	areCellsRead := false
	if xlsx.Is(archive) {
		within, areCellsRead = e.searchSheets(content, depth)
	}
	for _, file := range archive.File {
		// There a short number may well be that of a row, a string or a colour.
		if areCellsRead && e.replacer.IsShortNumber() && workbookLayout.MatchString(file.Name) {
			continue
		}
		within = max(within, e.searchName(file.Name), e.searchMember(file, depth))
	}
	return within
}

var workbookLayout = regexp.MustCompile(`^xl/(worksheets/|theme/|styles\.xml)`)

func (e *erasure) searchName(name string) hidden {
	if e.replacer.Text(name) != name {
		return holdsValue
	}
	return holdsNothing
}

func (e *erasure) searchMember(file *zip.File, depth int) hidden {
	member, err := file.Open()
	if err != nil {
		return unsearched
	}
	defer member.Close()
	return e.search(member, depth)
}

// searchSheets finds what the XML writes in another way, such as a number with an exponent.
func (e *erasure) searchSheets(workbook []byte, depth int) (within hidden, areAllRead bool) {
	names, err := xlsx.SheetNames(workbook)
	if err != nil {
		return unsearched, false
	}
	areAllRead = true
	for _, name := range names {
		text, err := xlsx.ToCSV(workbook, name)
		areAllRead = areAllRead && err == nil
		within = max(within, e.search(bytes.NewReader(text), depth))
	}
	return within, areAllRead
}
