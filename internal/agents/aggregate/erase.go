package aggregate

import (
	"strings"

	"github.com/weir/weir/internal/record/codec"
	"github.com/weir/weir/internal/record/packed"
	"github.com/weir/weir/internal/record/standin"
	"github.com/weir/weir/pkg/udr"
)

// Erasing returns the layout of an aggregate's tallies and series.
func Erasing(r *standin.Replacer) standin.Layout { return &erasing{Replacer: r} }

type erasing struct {
	*standin.Replacer
	obstacle string
	// inPartial and inPage say where a distinct has the value.
	inPartial, inPage bool
}

func (e *erasing) Obstacle() string {
	if e.inPartial && e.inPage { // the stand-in would be sought in another page, and so count again
		return "records with the value have not been added up yet; run the workflow"
	}
	return e.obstacle
}

func (e *erasing) Replace(kept *standin.Kept) bool {
	if strings.HasPrefix(kept.Key, seriesMark) {
		return e.replaceSeries(kept)
	}
	tally, err := new(codec.Decoder).Decode(kept.Data)
	if err == nil && tally.Type().String() == pageType.String() {
		e.replacePage(kept, tally)
		return true
	}
	if err != nil || tally.Type().String() != "Tally" {
		return false
	}
	key := e.Text(kept.Key)
	found := key != kept.Key
	for i, field := range tally.Type().Fields() {
		if replaced, holds := e.replaceField(tally.Type(), field, tally.At(i)); holds {
			tally.Put(i, replaced)
			found = true
			e.inPartial = e.inPartial || kept.Due.IsZero() && field.Type.Kind() == udr.KindMap
		}
	}
	if !found {
		return true
	}
	if kept.Records > 0 && isScripted(tally.Type()) {
		e.obstacle = "its script has yet to work out aggregates that hold the value, and might price a stand-in wrongly; close them with weir aggregates flush"
	}
	kept.Key = key
	kept.Data = codec.Append(nil, tally)
	return true
}

func (e *erasing) replacePage(kept *standin.Kept, page *udr.Record) {
	if values, found := e.Value("", page.At(0)); found {
		e.inPage = true
		page.Put(0, values)
		kept.Data = codec.Append(nil, page)
	}
}

func (e *erasing) replaceField(tally *udr.Type, field udr.Field, v udr.Value) (_ udr.Value, found bool) {
	role, column, _ := strings.Cut(field.Name, "_")
	switch {
	case role == "k":
		return e.KeyValue(v)
	case isQuantity(tally, field):
		return v, false
	}
	return e.Value(column, v)
}

// CopiesOf returns the names of the columns that keep values of some fields as they are.
func (l *layout) CopiesOf(isWanted func(path string) bool) (names []string) {
	for _, c := range l.columns {
		keepsValues := c.function == first || c.function == last
		if keepsValues && c.source != nil && isWanted(c.source.String()) {
			names = append(names, c.result.Name)
		}
	}
	return names
}

// isQuantity reports whether a field of a tally is an int that has been computed. Those of first and last have a time.
func isQuantity(tally *udr.Type, field udr.Field) bool {
	_, column, _ := strings.Cut(field.Name, "_")
	_, isPicked := tally.Index("t_" + column)
	return field.Type.Kind() == udr.KindInt && !isPicked
}

// isScripted reports whether a tally has a column with no value so far, as only a function of the script is.
func isScripted(tally *udr.Type) bool {
	for _, name := range tally.FieldNames() {
		column, isSent := strings.CutPrefix(name, "s_")
		if _, hasValue := tally.Index("v_" + column); isSent && !hasValue {
			return true
		}
	}
	return false
}

func (e *erasing) replaceSeries(kept *standin.Kept) bool {
	name := e.Text(kept.Key)
	in := packed.NewReader(kept.Data)
	kind, fields := in.Int(), in.Bytes()
	replaced, err := e.Key(fields)
	if err != nil || len(fields) == 0 || kind != seriesState && kind != seriesPartial {
		return false
	}
	if name == kept.Key {
		return true
	}
	if kind == seriesPartial {
		e.obstacle = "readings of the value have not been added up yet; run the workflow"
	}
	for kind == seriesState && in.More() {
		if readTrack(&in).isCounting() {
			e.obstacle = "a gauge of the value still counts, and under a stand-in no reading could stop it; give it a reading of zero"
		}
	}
	var was, now packed.Writer
	was.Int(kind)
	was.Bytes(fields)
	now.Int(kind)
	now.Bytes(replaced)
	kept.Key = name
	kept.Data = append(now, kept.Data[len(was):]...)
	return true
}

// isCounting reports whether a track is that of a gauge whose last reading is not zero.
func (t *track) isCounting() bool {
	last := t.base
	for _, p := range t.periods {
		if p.last.isSet {
			last = p.last
		}
	}
	return strings.Contains(t.column, "="+string(integral)+"(") && !last.value.IsZero()
}
