package erase

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/batch/replay"
	"github.com/weir/weir/internal/record/compression"
	"github.com/weir/weir/internal/record/standin"
	"github.com/weir/weir/internal/record/stream"
	"github.com/weir/weir/internal/record/wrapping"
	"github.com/weir/weir/internal/state/keyed"
	"github.com/weir/weir/internal/store"
)

// copyContent writes a content with the stand-in, and notes in now how that is compressed.
func (e *erasure) copyContent(ctx context.Context, was store.Content, now *store.Revision, to io.Writer) (standin.Found, error) {
	content := e.open(ctx, was.Entry)
	defer content.Close()
	switch {
	case was.Kind == batch.RecordEntry || was.Kind == batch.DeferredEntry:
		return e.copyRecord(to, content)
	case was.Batch == nil:
		return e.copyBare(to, content)
	case was.Batch.Collector == batch.Inbox || keyed.IsDeferredLog(was.Batch.Collector):
		return e.copyItems(to, content)
	case was.Batch.Collector == "":
		return e.copyReplay(to, content)
	}
	method := was.Batch.Compression
	if was.Revision != was.Latest { // the description is no longer of this one
		start := e.open(ctx, was.Entry)
		defer start.Close()
		method, _ = compression.Unwrap(start, was.Batch.Goal)
	}
	switch isText, isUTF16 := compression.IsText(method); {
	case isUTF16:
		return e.copyUTF16(to, content)
	case isText || method == "":
		return e.copyBare(to, content)
	}
	setCompression(now, "gzip")
	return e.copyCompressed(to, compression.NewReader(method, content))
}

func (e *erasure) open(ctx context.Context, entry batch.Entry) io.ReadCloser {
	if entry.Data != nil {
		return io.NopCloser(bytes.NewReader(entry.Data))
	}
	from, to := io.Pipe()
	go func() {
		for piece, err := range e.Store.Content(ctx, entry) {
			if err == nil {
				_, err = to.Write(piece)
			}
			if err != nil {
				to.CloseWithError(err)
				return
			}
		}
		to.Close()
	}()
	return from
}

func (e *erasure) copyRecord(to io.Writer, from io.Reader) (standin.Found, error) {
	record, err := io.ReadAll(from)
	if err != nil {
		return standin.Found{}, err
	}
	replaced, err := e.replacer.Encoded(record)
	if err != nil { // it is damaged, so nothing but its bytes is left to go by
		return e.replacer.Copy(to, bytes.NewReader(record))
	}
	_, err = to.Write(replaced)
	return standin.Found{AsText: !bytes.Equal(record, replaced)}, err
}

// copyUTF16 goes by way of UTF-8, in which the offsets of a replay are counted, and in which all of the stand-in fits.
func (e *erasure) copyUTF16(to io.Writer, from io.Reader) (standin.Found, error) {
	encoder := transform.NewWriter(to, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder())
	found, err := e.replacer.Copy(encoder, compression.NewReader("utf-16", from))
	if errors.Is(err, compression.ErrDamaged) { // it has ended within a character, and still must
		_, err = to.Write([]byte{0})
		return found, err
	}
	return found, errors.Join(err, encoder.Close())
}

// copyCompressed leaves what was damaged without its end, or a replay would take it for whole.
func (e *erasure) copyCompressed(to io.Writer, plain io.Reader) (standin.Found, error) {
	level := gzip.DefaultCompression
	if to == io.Discard {
		level = gzip.NoCompression
	}
	compressor, _ := gzip.NewWriterLevel(to, level) // the level is valid
	found, err := e.copyBare(compressor, plain)
	if errors.Is(err, compression.ErrDamaged) {
		return found, compressor.Flush()
	}
	return found, errors.Join(err, compressor.Close())
}

// copyReplay is for a replay that was cancelled, which holds a run of entries.
func (e *erasure) copyReplay(to io.Writer, from io.Reader) (found standin.Found, _ error) {
	var entries replay.Reader
	for in := stream.New(from); ; {
		was, content, err := entries.Next(in)
		if errors.Is(err, io.EOF) {
			return found, nil
		} else if err != nil {
			return found, err
		}
		var replaced bytes.Buffer
		copyOne := e.copyRecord
		if was.Kind == batch.RawEntry {
			copyOne = e.replacer.Copy
		}
		inContent, err := copyOne(&replaced, content)
		if err != nil {
			return found, err
		}
		now, isDescribed, err := e.replaceDescription(was)
		if err != nil {
			return found, err
		}
		found.AsText = found.AsText || inContent.AsText || isDescribed
		found.Packed = found.Packed || inContent.Packed

		now.Size = int64(replaced.Len())
		header, err := replay.Header(now)
		if err != nil {
			return found, err
		}
		if _, err := to.Write(append(header, replaced.Bytes()...)); err != nil {
			return found, err
		}
	}
}

// copyItems is for chunks of records, back to back: a cancelled inbox or follow-up, or the source that a batch has kept with its trail.
func (e *erasure) copyItems(to io.Writer, from io.Reader) (found standin.Found, _ error) {
	method, plain := compression.Unwrap(from, wrapping.AnyBytes)
	if method != "" && to != io.Discard {
		compressor, _ := zstd.NewWriter(to, zstd.WithEncoderConcurrency(1)) // the options are valid
		found, err := e.copyItems(compressor, plain)
		return found, errors.Join(err, compressor.Close())
	}
	var head []byte
	for in := stream.New(plain); ; {
		was, err := keyed.Next(in)
		if errors.Is(err, io.EOF) {
			return found, nil
		} else if err != nil {
			return found, err
		}
		now := was
		if was.Kind == keyed.RecordType {
			head = was.Data
		} else if now, err = e.replaceRecord(was, head); err != nil {
			return found, err
		}
		found.AsText = found.AsText || differ(was, now)
		if _, err := to.Write(keyed.Append(nil, now)); err != nil {
			return found, err
		}
	}
}

// replaceRecord returns an item of one record with the stand-in. head is its type, if it has none of its own.
func (e *erasure) replaceRecord(item keyed.Item, head []byte) (keyed.Item, error) {
	start := 0
	if item.Kind == keyed.DeferredRecord {
		start = bytes.IndexByte(item.Data, '\n') + 1
	}
	record, err := e.replacer.Values(head, item.Data[start:])
	item.Data = slices.Concat(item.Data[:start], record)
	item.Key = e.replacer.Text(item.Key)
	item.TraceKey = int64(e.traceKeys.Of(uint64(item.TraceKey)))
	return item, err
}

func differ(a, b keyed.Item) bool {
	return a.Key != b.Key || a.TraceKey != b.TraceKey || !bytes.Equal(a.Data, b.Data)
}
