package keyed

import (
	"encoding/binary"
	"errors"
	"io"
	"iter"
	"slices"
	"unsafe"

	"github.com/klauspost/compress/zstd"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Compression is that of a chunk. It is one frame of items, so chunks back to back are one compressed source.
const Compression = "zstd"

// ChunkSize is how many bytes of items end a chunk, which keeps a write short.
const ChunkSize = 256 << 10

// Kind is what an item holds.
type Kind int64

// The kinds of item.
const (
	// Record is one record. Its key is its source.
	Record Kind = iota
	Partial
	State
	// DeferredRecord is one record, with the agent that it goes back to.
	DeferredRecord
	// RecordType is the type of the records that follow, which lack their own.
	RecordType
)

// Item is one thing in a chunk. It is encoded as the length of its rest, in 4 bytes; its five
// numbers and the length of its key, as varints; its key; and its data.
type Item struct {
	Kind                            Kind
	Records, Line, Offset, TraceKey int64
	Key                             string
	Data                            []byte
}

// RecordItem returns the item of one record.
func RecordItem(o udr.Origin, data []byte) Item {
	return Item{Records: 1, Key: o.Source, Line: o.Line, Offset: o.Offset, TraceKey: int64(o.TraceKey), Data: data}
}

// Origin returns that of a record.
func (i Item) Origin() udr.Origin {
	return udr.Origin{Source: i.Key, Line: i.Line, Offset: i.Offset, TraceKey: uint64(i.TraceKey)}
}

// Entry returns the start of a record's entry, which says where it was read.
func (i Item) Entry() batch.Entry {
	return batch.Entry{Source: i.Key, Line: i.Line, Offset: i.Offset, TraceKey: uint64(i.TraceKey)}
}

const maxItemHead = 4 + 6*binary.MaxVarintLen64

// Append adds an item to dst.
func Append(dst []byte, item Item) []byte {
	start := len(dst)
	if cap(dst)-start < len(item.Key)+len(item.Data)+maxItemHead {
		dst = slices.Grow(dst, min(start, ChunkSize)) // append would grow it by a quarter at a time
	}
	dst = append(dst, 0, 0, 0, 0)
	for _, n := range [...]int64{int64(item.Kind), item.Records, item.Line, item.Offset, item.TraceKey, int64(len(item.Key))} {
		dst = binary.AppendVarint(dst, n)
	}
	dst = append(append(dst, item.Key...), item.Data...)
	binary.BigEndian.PutUint32(dst[start:], uint32(len(dst)-start-4))
	return dst
}

var compressor, _ = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithLowerEncoderMem(true), zstd.WithWindowSize(2*ChunkSize)) // the options are valid

// maxChunkSize bounds the memory that a damaged chunk can ask for.
const maxChunkSize = 1 << 30

var decompressor, _ = zstd.NewReader(nil, zstd.WithDecoderMaxMemory(maxChunkSize)) // the options are valid

// Compress makes a chunk of items.
func Compress(items []byte) []byte { return compressor.EncodeAll(items, make([]byte, 0, len(items)/3)) }

var errDamaged = errors.New("a chunk of buffered state is damaged")

// Next consumes one item, whose key and data are parts of the stream's buffer, or returns [io.EOF].
func Next(in agent.Stream) (item Item, err error) {
	size := 4
	for sized := false; !sized || len(in.Window()) < size; {
		if !sized && len(in.Window()) >= size {
			size = size + int(binary.BigEndian.Uint32([]byte(in.Window()[:4])))
			sized = true
		} else if err := in.Fill(); errors.Is(err, io.EOF) && in.Window() != "" {
			return item, errDamaged
		} else if err != nil {
			return item, err
		}
	}
	if item, err = parse(in.Window()[4:size]); err == nil {
		in.Advance(size)
	}
	return item, err
}

// parse returns an item that shares the memory of its encoding.
func parse(encoded string) (Item, error) {
	rest := unsafe.Slice(unsafe.StringData(encoded), len(encoded))
	var numbers [6]int64
	for i := range numbers {
		var read int
		if numbers[i], read = binary.Varint(rest); read <= 0 {
			return Item{}, errDamaged
		}
		rest = rest[read:]
	}
	keySize := numbers[5]
	if keySize < 0 || keySize > int64(len(rest)) {
		return Item{}, errDamaged
	}
	return Item{
		Kind: Kind(numbers[0]), Records: numbers[1], Line: numbers[2], Offset: numbers[3], TraceKey: numbers[4],
		Key: encoded[len(encoded)-len(rest):][:keySize], Data: rest[keySize:],
	}, nil
}

func decompress(chunk []byte) ([]byte, error) {
	plain, err := decompressor.DecodeAll(chunk, nil)
	if err != nil {
		return nil, errDamaged
	}
	return plain, nil
}

// Items yields those of a chunk.
func Items(chunk []byte) iter.Seq2[Item, error] {
	plain, err := decompress(chunk)
	if err != nil {
		return func(yield func(Item, error) bool) { yield(Item{}, err) }
	}
	return plainItems(plain)
}

func plainItems(all []byte) iter.Seq2[Item, error] {
	return func(yield func(Item, error) bool) {
		plain := all
		for len(plain) > 0 {
			size := 4
			if len(plain) >= size {
				size += int(binary.BigEndian.Uint32(plain))
			}
			if size > len(plain) {
				yield(Item{}, errDamaged)
				return
			}
			item, err := parse(unsafe.String(&plain[0], size)[4:])
			if !yield(item, err) || err != nil {
				return
			}
			plain = plain[size:]
		}
	}
}
