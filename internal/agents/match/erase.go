package match

import (
	"github.com/weir/weir/internal/record/packed"
	"github.com/weir/weir/internal/record/standin"
	"github.com/weir/weir/pkg/udr"
)

// Erasing returns the layout of a match's pages and partials. Their records stay in the buckets that they are in.
func Erasing(r *standin.Replacer) standin.Layout {
	return &erasing{Replacer: r, sides: map[string][2]int{}}
}

type erasing struct {
	*standin.Replacer
	// sides counts the records that hold the identifier, by key.
	sides map[string][2]int
}

func (e *erasing) Replace(kept *standin.Kept) bool {
	in := packed.NewReader(kept.Data)
	if mark := in.Int(); mark != pageMark {
		return mark == indexMark
	}
	l := &layout{heads: [2][]byte{in.Bytes(), in.Bytes()}}
	entries, err := l.appendEntries(nil, kept.Data)
	if err != nil {
		return false
	}
	var page pageWriter
	for _, waiting := range entries {
		key := e.Text(string(waiting.key))
		values, err := e.Values(l.heads[waiting.side], waiting.values)
		if err != nil {
			return false
		}
		if key != string(waiting.key) {
			counts := e.sides[key]
			counts[waiting.side]++
			e.sides[key] = counts
		}
		waiting.key, waiting.values = []byte(key), values
		page.add(l, &waiting)
	}
	kept.Data = page.data
	return true
}

func (e *erasing) Obstacle() string {
	for _, counts := range e.sides {
		if counts[left] != counts[right] {
			return "records with the value wait for their other side, which would not find them under a stand-in; load that, or end the wait with weir aggregates flush"
		}
	}
	return ""
}

// KeyFields returns those of both sides.
func (l *layout) KeyFields() (fields []udr.Field) {
	for _, key := range l.keys {
		fields = append(fields, key[left].Field(), key[right].Field())
	}
	return fields
}
