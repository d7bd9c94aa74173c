package parquetrows

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

const (
	// maxHeld is the most that the dictionaries of a row group, and the largest page of each column, come to.
	maxHeld = 512 << 20
	// valueSize is about what a value costs once it is decoded, beside its bytes.
	valueSize = 8
)

var errTooLarge = unsupported{fmt.Errorf("one page of each column comes to over the limit of %d MiB; have the file written with smaller pages or row groups", maxHeld>>20)}

// unsupported is a fault of a file that may be sound.
type unsupported struct{ error }

func (unsupported) Is(target error) bool { return target == errors.ErrUnsupported }

// checkPages comes before the library, which allocates what a page claims, and unpacks it without a limit.
func checkPages(content io.ReaderAt, chunks []format.ColumnChunk) error {
	room := int64(maxHeld)
	for _, chunk := range chunks {
		held, err := checkChunk(content, chunk.MetaData, room)
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		if err != nil {
			return fmt.Errorf("column %s: %w", strings.Join(chunk.MetaData.PathInSchema, "."), err)
		}
		room -= held
	}
	return nil
}

func checkChunk(content io.ReaderAt, chunk format.ColumnMetaData, room int64) (held int64, _ error) {
	start := chunk.DataPageOffset
	if chunk.DictionaryPageOffset != 0 {
		start = chunk.DictionaryPageOffset
	}
	pages := bufio.NewReader(io.NewSectionReader(content, start, chunk.TotalCompressedSize))
	headers := thrift.NewDecoder(new(thrift.CompactProtocol).NewReader(pages))
	var dictionary, largest int64
	var page bytes.Buffer
	for {
		if _, err := pages.Peek(1); errors.Is(err, io.EOF) {
			return dictionary + largest, nil
		}
		var header format.PageHeader
		if err := headers.Decode(&header); err != nil {
			return 0, err
		}
		if header.Type == format.DictionaryPage {
			dictionary = max(dictionary, costOf(header))
		} else {
			largest = max(largest, costOf(header))
		}
		if dictionary+largest > room {
			return 0, errTooLarge
		}
		page.Reset()
		if _, err := io.CopyN(&page, pages, int64(header.CompressedPageSize)); err != nil {
			return 0, err
		}
		if err := checkSize(chunk.Codec, header, page.Bytes()); err != nil {
			return 0, err
		}
	}
}

func costOf(header format.PageHeader) int64 {
	values := max(header.DataPageHeader.V.NumValues, header.DataPageHeaderV2.V.NumValues, header.DictionaryPageHeader.V.NumValues)
	return int64(max(header.CompressedPageSize, header.UncompressedPageSize, 0)) + valueSize*int64(max(values, 0))
}

// checkSize holds a page to the size that its header claims.
func checkSize(codec format.CompressionCodec, header format.PageHeader, page []byte) error {
	claimed := int64(header.UncompressedPageSize)
	if v2 := header.DataPageHeaderV2.V; header.Type == format.DataPageV2 {
		levels := v2.RepetitionLevelsByteLength + v2.DefinitionLevelsByteLength // which are never compressed
		page = page[levels:]
		claimed -= int64(levels)
		if v2.IsCompressed.Valid && !v2.IsCompressed.V {
			codec = format.Uncompressed
		}
	}
	size, err := unpackedSize(codec, page, claimed+1)
	if err == nil && size != claimed {
		err = fmt.Errorf("a page does not unpack to the %d bytes that it claims", claimed)
	}
	return err
}

func unpackedSize(codec format.CompressionCodec, page []byte, limit int64) (int64, error) {
	switch {
	case codec == format.Uncompressed || len(page) == 0:
		return int64(len(page)), nil
	case codec == format.Snappy:
		size, err := snappy.DecodedLen(page)
		return int64(size), err
	case codec == format.Gzip:
		content, err := gzip.NewReader(bytes.NewReader(page))
		if err != nil {
			return 0, err
		}
		return io.Copy(io.Discard, io.LimitReader(content, limit))
	case codec == format.Zstd:
		content, err := zstd.NewReader(bytes.NewReader(page), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxHeld))
		if err != nil {
			return 0, err
		}
		defer content.Close()
		return io.Copy(io.Discard, io.LimitReader(content, limit))
	}
	return 0, unsupported{fmt.Errorf("weir cannot read the codec %s; have the file written with Snappy, Zstandard, gzip or none", codec)}
}
