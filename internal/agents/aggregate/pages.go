package aggregate

import (
	"errors"
	"fmt"
	"maps"
	"math/bits"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/weir/weir/internal/record/codec"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

const (
	// pageMark starts the key of a page, and sorts after that of any tally.
	pageMark = "\x7f"
	// valuesPerPage is the average, and the most that a tally holds itself. Stored pages depend on it, so it must never change.
	valuesPerPage = 256
)

var (
	pageType, _ = udr.RecordType("Page", udr.Field{Name: "values", Type: udr.ListType(udr.StringType)}) // it is valid
	// never is when a page is due, since it goes only with its tally.
	never = time.Date(9000, 1, 1, 0, 0, 0, 0, time.UTC)
)

// pagedSet is the values of a large distinct. They lie in pages, each a state of its own, so that
// a record costs one page. It grows by linear hashing: each further page takes half of one other.
type pagedSet struct {
	// id is random, so the keys of the pages tell nothing of the tally's, and stay if that is erased.
	id, size int64
}

func (s pagedSet) pages() int { return int((s.size + valuesPerPage - 1) / valuesPerPage) }

func (s pagedSet) keyOf(page int) string {
	return pageMark + strconv.FormatInt(s.id, 36) + "." + strconv.FormatInt(int64(page), 36)
}

// pageOf returns which of so many pages holds a value.
func pageOf(value string, pages int) int {
	span := uint64(1) << bits.Len(uint(pages-1))
	page := int(xxh3.HashString(value) % span)
	if page >= pages {
		return page - int(span/2)
	}
	return page
}

// pagedSetsOf returns those of a tally of any layout, which may be nil.
func pagedSetsOf(tally *udr.Record) (sets []pagedSet) {
	if tally == nil {
		return nil
	}
	for i, field := range tally.Type().Fields() {
		if column, isID := strings.CutPrefix(field.Name, "p_"); isID && !tally.At(i).IsAbsent() {
			sets = append(sets, pagedSet{tally.At(i).Int(), fieldOf(tally, "n_"+column).Int()})
		}
	}
	return sets
}

// dropPages has the flush fold, and so remove, the pages of those stored sets that the kept tally lacks.
func (a *aggregator) dropPages(stored []pagedSet, kept *udr.Record) {
	for _, set := range stored {
		if slices.ContainsFunc(pagedSetsOf(kept), func(other pagedSet) bool { return other.id == set.id }) {
			continue
		}
		for page := range set.pages() {
			a.linked = append(a.linked, set.keyOf(page))
		}
	}
}

// pageOut moves the values of a tally's large sets to their pages.
func (a *aggregator) pageOut(b agent.Batch, tally *udr.Record) error {
	for i := range a.columns {
		c := &a.columns[i]
		if c.function != distinct {
			continue
		}
		values := tally.At(c.value).Map()
		set := pagedSet{tally.At(c.pagedID).Int(), tally.At(c.pagedSize).Int()}
		if set.size == 0 && values.Len() <= valuesPerPage {
			continue
		}
		if set.size == 0 {
			set.id = rand.Int64()
		}
		p := pager{batch: b, pagedSet: set, loaded: map[int][]string{}, changed: map[int]bool{}}
		if err := p.add(values); err != nil {
			return fmt.Errorf("%s: %w", c.result.Name, err)
		}
		tally.Put(c.value, udr.Value{})
		tally.Put(c.pagedID, udr.IntValue(p.id))
		tally.Put(c.pagedSize, udr.IntValue(p.size))
	}
	return nil
}

// pager changes the pages of one set in a flush.
type pager struct {
	batch agent.Batch
	pagedSet
	decoder codec.Decoder
	loaded  map[int][]string
	changed map[int]bool
}

func (p *pager) add(values *udr.Map) error {
	if p.size == 0 {
		p.loaded[0] = nil
	}
	pages := max(p.pages(), 1)
	fresh := map[int][]string{}
	for value := range values.All() {
		page := pageOf(value.Text(), pages)
		if err := p.load(page); err != nil {
			return err
		}
		if _, isKnown := slices.BinarySearch(p.loaded[page], value.Text()); !isKnown {
			fresh[page] = append(fresh[page], value.Text())
		}
	}
	for page, values := range fresh {
		p.loaded[page] = append(p.loaded[page], values...)
		p.changed[page] = true
		p.size += int64(len(values))
	}
	for ; pages < p.pages(); pages++ {
		if err := p.splitOff(pages); err != nil {
			return err
		}
	}
	p.keep()
	return nil
}

// load reads a page, unless it has been, and sorts it.
func (p *pager) load(page int) error {
	if _, isLoaded := p.loaded[page]; isLoaded {
		return nil
	}
	data, err := p.batch.Kept(p.keyOf(page))
	if err != nil {
		return err
	}
	stored, err := p.decoder.Decode(data)
	if err != nil {
		return errors.New("a page of its values is missing or damaged")
	}
	var values []string
	for _, value := range fieldOf(stored, "values").List() {
		values = append(values, value.Text())
	}
	slices.Sort(values)
	p.loaded[page] = values
	return nil
}

// splitOff makes the next page.
func (p *pager) splitOff(next int) error {
	from := next - 1<<(bits.Len(uint(next))-1)
	if err := p.load(from); err != nil {
		return err
	}
	var staying, moving []string
	for _, value := range p.loaded[from] {
		if pageOf(value, next+1) == next {
			moving = append(moving, value)
		} else {
			staying = append(staying, value)
		}
	}
	p.loaded[from] = staying
	p.loaded[next] = moving
	p.changed[from] = true
	p.changed[next] = true
	return nil
}

func (p *pager) keep() {
	var encoder codec.Encoder
	for _, page := range slices.Sorted(maps.Keys(p.changed)) {
		values := make([]udr.Value, len(p.loaded[page]))
		for i, value := range p.loaded[page] {
			values[i] = udr.StringValue(value)
		}
		record := udr.New(pageType)
		record.Put(0, udr.ListValue(values))
		data, _ := encoder.Append(nil, record)
		p.batch.Keep(agent.State{Key: p.keyOf(page), Due: never, Data: data})
	}
}
