package compression

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/weir/weir/internal/record/wrapping"
	"github.com/weir/weir/internal/record/xlsx"
)

const (
	// maxBufferedZip is the largest workbook, or archive that comes as a stream. It is held in memory.
	maxBufferedZip = 128 << 20
	maxMembers     = 10_000
	// maxDirectory is the most that is read to list an archive.
	maxDirectory = 16 << 20
)

// Member is a file in a zip archive. It is stored in a collector's notes.
type Member struct {
	// Name is bytes, because it need not be UTF-8.
	Name []byte `json:"name"`
	// Offset and Packed say where its bytes are in the archive.
	Offset   int64  `json:"offset"`
	Packed   int64  `json:"packed"`
	Deflated bool   `json:"deflated,omitempty"`
	CRC      uint32 `json:"crc"`
	Unpacked uint64 `json:"unpacked"`
}

// A member is read as a gzip file, which is the same deflated bytes and checksum in another frame.
const gzipHeader, gzipTrailerSize = "\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xff", 8

// Size returns how many bytes Frame gives.
func (m Member) Size() int64 {
	if m.Deflated {
		return int64(len(gzipHeader)) + m.Packed + gzipTrailerSize
	}
	return m.Packed
}

// Frame makes a file of its own of the member's bytes in the archive. Only those of one that is not deflated may start late.
func (m Member) Frame(packed io.Reader) io.Reader {
	if !m.Deflated {
		return packed
	}
	trailer := binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(nil, m.CRC), uint32(m.Unpacked))
	return io.MultiReader(strings.NewReader(gzipHeader), packed, bytes.NewReader(trailer))
}

// Open is Frame for an archive that is at hand.
func (m Member) Open(archive io.ReaderAt) io.Reader {
	return m.Frame(io.NewSectionReader(archive, m.Offset, m.Packed))
}

// Members lists the files of a zip archive that is to be opened, but for those that are hidden or empty. It returns
// none for a workbook, or for an archive that cannot be taken apart: each is a source as it is, whose reader
// names any fault. The error is a failure to read.
func Members(archive io.ReaderAt, size int64, goal wrapping.Goal) ([]Member, error) {
	source := &watchedAt{ReaderAt: archive, left: maxDirectory}
	magic := make([]byte, len("PK\x03\x04"))
	if _, err := io.ReadFull(io.NewSectionReader(source, 0, size), magic); err != nil || detect(magic, goal) != layerZip {
		return nil, source.failure
	}
	listed, err := openWhole(source, size)
	if err != nil || xlsx.Is(listed) {
		return nil, source.failure
	}
	source.left = math.MaxInt64
	members, _ := list(listed, source, size)
	return members, source.failure
}

// openWhole refuses a list of files that is only that of a part, as when an archive is cut after another one in it.
func openWhole(archive io.ReaderAt, size int64) (*zip.Reader, error) {
	listed, err := zip.NewReader(archive, size)
	if err != nil || len(listed.File) == 0 {
		return listed, err
	}
	const headerSize, endSize, endMagic = 30, 22, "PK\x05\x06"
	header, end := make([]byte, headerSize), make([]byte, len(endMagic))
	_, headerErr := archive.ReadAt(header, 0)
	_, endErr := archive.ReadAt(end, size-endSize-int64(len(listed.Comment)))
	// The header ends in the lengths of the two things that follow it.
	first := headerSize + int64(binary.LittleEndian.Uint16(header[headerSize-4:])) + int64(binary.LittleEndian.Uint16(header[headerSize-2:]))
	isFirst := func(f *zip.File) bool { offset, _ := f.DataOffset(); return offset == first }
	if headerErr != nil || endErr != nil || string(end) != endMagic || !slices.ContainsFunc(listed.File, isFirst) {
		return nil, errors.New("its list of files does not cover all of it")
	}
	return listed, nil
}

func list(listed *zip.Reader, archive io.ReaderAt, size int64) (members []Member, _ error) {
	if len(listed.File) > maxMembers {
		return nil, refusef("the zip archive has more than the limit of %d files", maxMembers)
	}
	if len(listed.File) > 0 && listed.File[0].Name == "mimetype" {
		return nil, refusef("the file is an OpenDocument, such as an .ods workbook; save it as .xlsx or CSV")
	}
	names := map[string]bool{}
	for _, f := range listed.File {
		name := path.Clean("/" + strings.ReplaceAll(f.Name, `\`, "/"))[1:]
		if f.UncompressedSize64 == 0 || !f.Mode().IsRegular() || name == "" || strings.Contains("/"+name, "/.") {
			continue
		}
		offset, err := f.DataOffset()
		size -= int64(min(f.CompressedSize64, 1<<62))
		member := Member{[]byte(name), offset, int64(f.CompressedSize64), f.Method == zip.Deflate, f.CRC32, f.UncompressedSize64}
		switch {
		case err != nil:
			return nil, err
		case f.Flags&1 != 0:
			return nil, refusef("%q in the zip archive is encrypted; unpack it first", name)
		case f.Method != zip.Store && f.Method != zip.Deflate:
			return nil, refusef("%q in the zip archive is compressed by method %d, and not by deflate; unpack it first", name, f.Method)
		case names[name] || size < 0:
			return nil, refusef("%q in the zip archive has the name or the bytes of another file", name)
		case !member.Deflated && !member.isSound(archive):
			return nil, zip.ErrChecksum
		}
		members, names[name] = append(members, member), true
	}
	return members, nil
}

// isSound checks a member that has no frame to do that.
func (m Member) isSound(archive io.ReaderAt) bool {
	sum := crc32.NewIEEE()
	_, err := io.Copy(sum, m.Open(archive))
	return err == nil && sum.Sum32() == m.CRC
}

// watchedAt remembers why a reader has failed, and ends once it has given enough.
type watchedAt struct {
	io.ReaderAt
	left    int64
	failure error
}

func (w *watchedAt) ReadAt(p []byte, offset int64) (int, error) {
	w.left -= int64(len(p))
	if w.left < 0 {
		return 0, refusef("the zip archive's list of files is larger than the limit of %d MiB", maxDirectory>>20)
	}
	n, err := w.ReaderAt.ReadAt(p, offset)
	if err != nil && !errors.Is(err, io.EOF) && offset >= 0 {
		w.failure = err
	}
	return n, err
}

// openZip returns the only sheet of a workbook, or the only file of an archive.
func openZip(raw io.Reader) (io.Reader, error) {
	buffered, err := io.ReadAll(io.LimitReader(raw, maxBufferedZip+1))
	if err != nil {
		return nil, err
	}
	if len(buffered) > maxBufferedZip {
		return nil, refusef("the file is a workbook of more than the limit of %d MiB, or a zip archive that is cut short or cannot be taken apart; unpack it first", maxBufferedZip>>20)
	}
	source := &watchedAt{ReaderAt: bytes.NewReader(buffered), left: maxDirectory}
	size := int64(len(buffered))
	listed, err := openWhole(source, size)
	if err != nil {
		return nil, err
	}
	source.left = math.MaxInt64
	if xlsx.Is(listed) {
		return openSheet(buffered)
	}
	switch members, err := list(listed, source, size); {
	case err != nil:
		return nil, err
	case len(members) == 0:
		return strings.NewReader(""), nil
	case len(members) > 1:
		return nil, refusef("the zip archive holds %d files, such as %q and %q, where one is expected; unpack it first", len(members), members[0].Name, members[1].Name)
	default:
		only := slices.IndexFunc(listed.File, func(f *zip.File) bool { offset, _ := f.DataOffset(); return offset == members[0].Offset })
		return listed.File[only].Open()
	}
}

func openSheet(workbook []byte) (io.Reader, error) {
	text, err := xlsx.ToCSV(workbook, "")
	if several, are := errors.AsType[*xlsx.SheetsError](err); are {
		return nil, refusef("the workbook has several sheets (%s), where one is expected; save the one with the records alone", strings.Join(several.Names, ", "))
	} else if err != nil {
		return nil, refusal{err}
	}
	return bytes.NewReader(bytes.ReplaceAll(text, []byte(xlsx.LineSeparator), []byte("\n"))), nil
}
