package delimited

import (
	"math/bits"
	"strings"

	"github.com/weir/weir/internal/format/lines"
	"github.com/weir/weir/internal/format/records"
	"github.com/weir/weir/internal/format/scalar"
	"github.com/weir/weir/internal/record/column"
	"github.com/weir/weir/pkg/udr"
)

// columnPlan says how the cells of usual rows become columns.
type columnPlan struct {
	typ   *udr.Type
	width int
	rules []cellRule
	// converted holds the fields that must be read to be checked.
	converted []converted
	// textCells is by field. It has the cell of one whose value is its text, whatever that is, or else noCell.
	textCells []int
}

const noCell = -1

// converted is a field that is not text alone. parse returns how many of some texts are usual.
type converted struct {
	cell, field int
	parse       func(texts []string, into *column.Vector, first int32) int
}

func newColumnPlan(t *udr.Type, width int) *columnPlan {
	plan := &columnPlan{typ: t, width: width, textCells: make([]int, len(t.Fields()))}
	for i := range plan.textCells {
		plan.textCells[i] = noCell
	}
	return plan
}

// cellBlock is rows whose cells have been found. It implements [column.Source].
type cellBlock struct {
	*columnPlan
	pool *column.Pool
	size int
	rows []string
	// ends holds, row after row, the end of a cell before the first and then that of each. An end
	// is twice the place of a separator, and one more if a closing quote comes before it.
	ends []int32
	// escaped has a bit for each of the first cells in which any row may have a doubled quote. The last stands for the rest.
	escaped uint64
}

// texts sets those of a cell, from the first row on.
func (b *cellBlock) texts(into []string, cell, first int) {
	ends, stride := b.ends, b.width+1
	at := first*stride + cell
	for i, row := range b.rows[first:][:len(into)] {
		end := ends[at+1]
		quotes := end & 1
		into[i] = row[ends[at]>>1+1+quotes : end>>1-quotes]
		at += stride
	}
	if b.escaped>>min(cell, 63)&1 == 0 {
		return
	}
	for i, text := range into {
		into[i] = strings.ReplaceAll(text, `""`, `"`)
	}
}

// Field implements [column.Source].
func (b *cellBlock) Field(i int) *column.Vector {
	field := &b.typ.Fields()[i]
	if b.textCells[i] == noCell {
		return b.pool.Repeat(field.Type, b.size, column.Unset(field))
	}
	values := b.pool.Vector(field.Type, b.size)
	b.texts(values.Texts[:len(b.rows)], b.textCells[i], 0)
	return values
}

// FieldAt implements [column.Source].
func (b *cellBlock) FieldAt(i int, row int32) udr.Value {
	if b.textCells[i] == noCell {
		return column.Unset(&b.typ.Fields()[i])
	}
	var text [1]string
	b.texts(text[:], b.textCells[i], int(row))
	return udr.StringValue(text[0])
}

// readColumns implements [column.Reader], for rows after the first.
func (r *Rows) readColumns(pool *column.Pool, plan *columnPlan, limit int) column.Block {
	if !r.state.Begun || !r.state.Decided || r.splitter.padded {
		return column.Block{}
	}
	b := &cellBlock{columnPlan: plan, pool: pool, size: limit}
	b.rows, b.ends = pool.Texts(limit)[:0], pool.Scratch(limit*(plan.width+1)+blockSize)
	block := column.Block{Records: pool.Records(plan.typ, limit, b), Origins: pool.Origins(limit)}
	for _, c := range plan.converted {
		block.Records.SetField(c.field, pool.Vector(plan.typ.Fields()[c.field].Type, limit))
	}

	for bytes := 0; len(b.rows) < limit && bytes < maxBlockBytes; {
		whole, first := r.lines.Whole(), len(b.rows)
		r.findCells(b, &whole, block.Origins)
		found := len(b.rows) - first
		usual := r.convert(b, block.Records, first)
		size := whole.Size
		if usual < found {
			size = int(block.Origins[first+usual].Offset - whole.Offset)
		}
		b.rows = b.rows[:first+usual]
		r.lines.AcceptWhole(usual, size)
		if usual == 0 || usual < found {
			break
		}
		bytes += size
	}
	block.Rows = pool.All(len(b.rows))
	return block
}

const (
	// stretchRows are split and then checked while they are in the core's first cache.
	stretchRows = 64
	// maxBlockBytes ends a block of long rows early.
	maxBlockBytes = 1 << 20
)

// findCells adds rows to a block for as long as they are written as programs write them, and have its width.
func (r *Rows) findCells(b *cellBlock, whole *lines.Whole, origins []udr.Origin) {
	s, first := &r.splitter, len(b.rows)
	for at := first; at < min(first+stretchRows, b.size); at++ {
		start := whole.Size
		text := whole.Next()
		row, err := s.charset.Decode(text)
		usual := text != "" && err == nil && text != string(r.state.Header) && !lines.IsBlank(text, s.separator)
		if !usual || !b.addEnds(s.resolvedSigns(row), b.ends[at*(b.width+1):]) {
			whole.Size = start
			return
		}
		b.rows = append(b.rows, row)
		origins[at] = udr.Origin{Line: whole.Line + int64(at-first), Offset: whole.Offset + int64(start)}
	}
}

// addEnds takes the signs of a row, and reports whether that has the block's width. ends has room for a block of signs more.
func (b *cellBlock) addEnds(blocks []signs, ends []int32) (fits bool) {
	ends[0] = -1 << 1
	cell := 0
	for i, block := range blocks {
		if cell > b.width {
			return false
		}
		for doubled := block.quotes &^ block.separators; doubled != 0; doubled &= doubled - 1 {
			b.escaped |= 1 << min(cell+bits.OnesCount64(block.separators&(doubled^(doubled-1))), 63)
		}
		for rest := block.separators; rest != 0; rest &= rest - 1 {
			at := bits.TrailingZeros64(rest) % blockSize
			cell++
			ends[cell] = int32((i*blockSize+at)<<1) | int32(block.quotes>>at&1)
		}
	}
	return cell == b.width
}

// convert checks the rows from the first on, and returns how many of them come before any that is not usual.
func (r *Rows) convert(b *cellBlock, into *column.Vector, first int) (usual int) {
	texts := b.pool.Texts(len(b.rows) - first)
	for i := range b.rules {
		b.texts(texts, b.rules[i].cell, first)
		texts = texts[:b.rules[i].Allowed(texts)]
	}
	r.earlier.CopyFrom(r.habits)
	for {
		tried := len(texts)
		for _, c := range b.converted {
			values, own := into.Field(c.field), texts
			if values.Kind == udr.KindString {
				own = values.Texts[first:][:len(texts)]
			}
			b.texts(own, c.cell, first)
			texts = texts[:c.parse(own, values, int32(first))]
		}
		if len(texts) == tried {
			return tried
		}
		// The rows after it must not have shaped the habits.
		r.habits.CopyFrom(&r.earlier)
	}
}

// ReadColumns implements [column.Reader] for the rows of a layout.
func (r *Rows) ReadColumns(pool *column.Pool, layout *Layout, limit int) column.Block {
	if r.plan == nil {
		r.plan = layout.columnPlan(&r.dialect.values)
	}
	return r.readColumns(pool, r.plan, limit)
}

func (l *Layout) columnPlan(values *scalar.Parser) *columnPlan {
	plan := newColumnPlan(l.typ, l.Width())
	for _, c := range l.columns {
		if c.typ == udr.StringType && !c.emptyIsAbsent {
			plan.textCells[c.field] = c.cell
			continue
		}
		plan.converted = append(plan.converted, converted{c.cell, c.field, func(texts []string, into *column.Vector, first int32) int {
			return values.ParseColumn(c.field, texts, c.emptyIsAbsent, into, first)
		}})
	}
	return plan
}

// ReadColumns implements [column.Reader]. It takes the rows that are arranged as the last was.
func (s *source) ReadColumns(pool *column.Pool, limit int) column.Block {
	if s.arranged != s.planned {
		s.planned, s.plan = s.arranged, s.columnPlan(s.arranged)
	}
	if s.plan == nil || s.byName != nil && s.planned != s.byName {
		return column.Block{}
	}
	return s.readColumns(pool, s.plan, limit)
}

// columnPlan returns nil unless the width and the rules of an arrangement are all that tell its rows from others.
func (s *source) columnPlan(a *arrangement) *columnPlan {
	t := s.named
	if len(s.types) > 1 || t == nil || t.allText || len(a.derived) > 0 {
		return nil
	}
	for _, other := range t.shorter {
		if other == a || a == s.byName {
			break
		}
		if other.width == a.width {
			return nil
		}
	}
	plan := newColumnPlan(t.Type, a.width)
	plan.rules = append(append(plan.rules, a.fits...), a.inOrder...)
	for _, f := range a.fields {
		switch {
		case f.Verbatim:
			plan.textCells[f.Index] = f.cell
		case f.IsPadding():
			for _, rule := range f.Rules() {
				plan.rules = append(plan.rules, cellRule{f, rule})
			}
		default:
			plan.converted = append(plan.converted, converted{f.cell, f.Index, columnParser(s.in.Values, f.Field)})
		}
	}
	return plan
}

func columnParser(values *records.Values, f *records.Field) func([]string, *column.Vector, int32) int {
	return func(texts []string, into *column.Vector, first int32) int {
		return values.ParseColumn(f, texts, into, first)
	}
}
