package usage

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"

	library "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"
	"github.com/quagmt/udecimal"

	"github.com/weir/weir/internal/batch/usage"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/udr"
)

func (k *Keeper) readFile(ctx context.Context, part *store.UsagePart, visit func(*block) error) error {
	content, size, err := k.open(ctx, part.File)
	if err != nil {
		return err
	}
	defer content.Close()
	file, err := library.OpenFile(content, size, library.SkipPageIndex(true), library.SkipBloomFilters(true), library.ReadBufferSize(64<<10))
	if err != nil {
		return err
	}
	columns := columnsOf(part.Shape)
	if file.NumRows() != int64(part.Rows) || len(file.Schema().Fields()) != len(columns) {
		return errors.New("it is not as weir has written it")
	}
	for _, group := range file.RowGroups() {
		chunks, rows := group.ColumnChunks(), int(group.NumRows())
		readSome := func(column, first, end int, into *vector) error {
			chunk := chunks[leafOf(column, len(columns))]
			if into.Kind == udr.KindDecimal && chunk.Type().Kind() == library.ByteArray {
				return into.readAsText(chunk, first, end)
			}
			return into.readChunk(chunk, first, end)
		}
		err := visit(&block{
			rows: rows, columns: columns, readSome: readSome,
			read:    func(column int, into *vector) error { return readSome(column, 0, rows, into) },
			mayHold: func(column int, value *vector) bool { return mayHold(chunks[leafOf(column, len(columns))], value) },
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// mayHold asks a chunk's Bloom filter, if it has one that can be read.
func mayHold(chunk library.ColumnChunk, value *vector) bool {
	if !hasFilter(value.Column) {
		return true
	}
	filter := chunk.BloomFilter()
	if filter == nil {
		return true
	}
	may, err := filter.Check(value.valueAt(0, nil))
	return may || err != nil
}

// readAsText undoes [vector.asText].
func (v *vector) readAsText(chunk library.ColumnChunk, start, end int) error {
	texts := &vector{Column: usage.Column{Kind: udr.KindString, Optional: v.Optional}}
	if err := texts.readChunk(chunk, start, end); err != nil {
		return err
	}
	v.absent = texts.absent
	for row := range texts.codes {
		if v.isAbsent(row) {
			v.addZero()
			continue
		}
		d, err := udecimal.Parse(string(texts.textAt(row)))
		if err != nil {
			return errDamaged
		}
		v.addDecimal(d)
	}
	return nil
}

// readChunk reads the rows from start to before end.
func (v *vector) readChunk(chunk library.ColumnChunk, start, end int) error {
	if v.Kind == udr.KindBool && start > 0 { // a page that is cut has its bits from the start of a byte
		if err := v.readChunk(chunk, 0, end); err != nil {
			return err
		}
		v.numbers = v.numbers[start:]
		v.absent = v.absent[min(start, len(v.absent)):]
		return nil
	}
	pages, err := pagesFrom(chunk, start)
	if err != nil {
		return err
	}
	defer pages.Close()
	v.grow(end - start)
	var dictionary *vector
	for v.rows() < end-start {
		whole, err := pages.ReadPage()
		if errors.Is(err, io.EOF) {
			return errDamaged
		} else if err != nil {
			return err
		}
		first, page := v.rows(), whole
		if wanted := int64(end - start - first); wanted < whole.NumRows() {
			page = whole.Slice(0, wanted)
			library.Release(whole)
		}
		if page.Dictionary() != nil && dictionary == nil {
			dictionary = v.readDictionary(page.Dictionary())
		}
		if data := page.Data(); page.Dictionary() != nil {
			err = v.addCoded(dictionary, data.Int32())
		} else {
			v.addValues(data, int(page.NumValues()-page.NumNulls()))
		}
		if v.Optional {
			v.spread(first, page.DefinitionLevels())
		}
		library.Release(page)
		if err != nil {
			return err
		}
	}
	return nil
}

func pagesFrom(chunk library.ColumnChunk, row int) (library.Pages, error) {
	if row == 0 {
		return chunk.Pages(), nil
	}
	if _, err := chunk.OffsetIndex(); err != nil { // with it, a seek passes over whole pages
		return nil, err
	}
	pages := chunk.Pages()
	if err := pages.SeekToRow(int64(row)); err != nil {
		return nil, errors.Join(err, pages.Close())
	}
	return pages, nil
}

// readDictionary returns its values. Those of text become the vector's first, so that their codes hold.
func (v *vector) readDictionary(dictionary library.Dictionary) *vector {
	values := &vector{Column: v.Column, text: v.text, ends: v.ends}
	values.grow(dictionary.Len())
	values.addValues(dictionary.Page().Data(), dictionary.Len())
	v.text, v.ends = values.text, values.ends
	return values
}

func (v *vector) addCoded(dictionary *vector, codes []int32) error {
	if len(codes) > 0 && (slices.Min(codes) < 0 || int(slices.Max(codes)) >= dictionary.rows()) {
		return errDamaged
	}
	if v.IsText() {
		v.codes = append(v.codes, codes...)
		return nil
	}
	v.numbers = gather(v.numbers, dictionary.numbers, codes)
	if v.Kind == udr.KindDecimal {
		v.highs = gather(v.highs, dictionary.highs, codes)
	}
	return nil
}

func gather(dst, from []int64, codes []int32) []int64 {
	first := len(dst)
	dst = slices.Grow(dst, len(codes))[:first+len(codes)]
	for i, code := range codes {
		dst[first+i] = from[code]
	}
	return dst
}

// maxGuess bounds the room that is made for a column's texts from the size of the first.
const maxGuess = 4 << 20

func (v *vector) addValues(data encoding.Values, count int) {
	switch data.Kind() {
	case encoding.ByteArray:
		text, offsets := data.ByteArray()
		rowsLeft := cap(v.codes) - len(v.codes)
		v.ends = slices.Grow(v.ends, rowsLeft)
		v.text = slices.Grow(v.text, max(len(text), min(len(text)/max(count, 1)*rowsLeft, maxGuess)))
		for i := range count {
			v.codes = append(v.codes, v.addText(text[offsets[i]:offsets[i+1]]))
		}
	case encoding.FixedLenByteArray:
		digits, _ := data.FixedLenByteArray()
		for number := range slices.Chunk(digits, decimalSize) {
			v.highs = append(v.highs, int64(binary.BigEndian.Uint64(number)))
			v.numbers = append(v.numbers, int64(binary.BigEndian.Uint64(number[8:])))
		}
	case encoding.Boolean:
		for i := range count {
			v.numbers = append(v.numbers, int64(data.Boolean()[i/8]>>(i%8)&1))
		}
	case encoding.Double:
		for _, number := range data.Double() {
			v.numbers = append(v.numbers, int64(math.Float64bits(number)))
		}
	default:
		v.numbers = append(v.numbers, data.Int64()...)
	}
}

// spread moves the values from first on to their rows, between which some are absent.
func (v *vector) spread(first int, levels []byte) {
	values := v.rows() - first
	for _, level := range levels {
		v.absent = append(v.absent, level == 0)
	}
	switch {
	case values == len(levels):
	case v.IsText():
		v.codes = spreadOut(v.codes, v.absent, v.addText(nil))
	case v.Kind == udr.KindDecimal:
		v.highs = spreadOut(v.highs, v.absent, 0)
		fallthrough
	default:
		v.numbers = spreadOut(v.numbers, v.absent, 0)
	}
}

func spreadOut[T any](values []T, absent []bool, zero T) []T {
	from := len(values) - 1
	values = slices.Grow(values, len(absent)-len(values))[:len(absent)]
	for row := len(absent) - 1; row > from; row-- {
		if absent[row] {
			values[row] = zero
		} else {
			values[row] = values[from]
			from--
		}
	}
	return values
}
