package avro

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"strings"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
)

var errTooLarge = unsupported{fmt.Errorf("it unpacks to over the limit of %d MiB", MaxBlockSize>>20)}

// unsupported is a fault of a file that may be sound.
type unsupported struct{ error }

func (unsupported) Is(target error) bool { return target == errors.ErrUnsupported }

func decompress(codec, packed string) (string, error) {
	switch codec {
	case "null":
		return packed, nil
	case "deflate":
		return readBlock(flate.NewReader(strings.NewReader(packed)))
	case "snappy":
		return unsnap([]byte(packed))
	case "zstandard":
		decoder, err := zstd.NewReader(strings.NewReader(packed), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(MaxBlockSize))
		if err != nil {
			return "", err
		}
		defer decoder.Close()
		return readBlock(decoder)
	}
	return "", unsupported{fmt.Errorf("weir cannot read the codec %q; have the file written with deflate, snappy, zstandard or none", codec)}
}

func readBlock(content io.Reader) (string, error) {
	var block strings.Builder
	size, err := io.Copy(&block, io.LimitReader(content, MaxBlockSize+1))
	if size > MaxBlockSize {
		return "", errTooLarge
	}
	return block.String(), err
}

// maxSnappyRatio is beyond what that codec can reach.
const maxSnappyRatio = 32

func unsnap(packed []byte) (string, error) {
	end := max(len(packed)-crc32.Size, 0)
	switch size, err := snappy.DecodedLen(packed[:end]); {
	case err != nil || size > maxSnappyRatio*end:
		return "", snappy.ErrCorrupt
	case size > MaxBlockSize:
		return "", errTooLarge
	}
	block, err := snappy.Decode(nil, packed[:end])
	if err == nil && crc32.ChecksumIEEE(block) != binary.BigEndian.Uint32(packed[end:]) {
		err = errors.New("its checksum is wrong")
	}
	return string(block), err
}
