package aggregate

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// flush keeps states in memory, and counts how many it has read and written.
type flush struct {
	agent.Batch
	states  map[string][]byte
	touched int
}

func (f *flush) Kept(key string) ([]byte, error) {
	f.touched++
	return f.states[key], nil
}

func (f *flush) Keep(state agent.State) {
	f.touched++
	f.states[state.Key] = state.Data
}

func (f *flush) add(t *testing.T, set pagedSet, from, to int) pagedSet {
	values := new(udr.Map)
	for i := from; i < to; i++ {
		values.Set(udr.StringValue(fmt.Sprint(i)), udr.BoolValue(true))
	}
	f.touched = 0
	p := pager{batch: f, pagedSet: set, loaded: map[int][]string{}, changed: map[int]bool{}}
	if err := p.add(values); err != nil {
		t.Fatal(err)
	}
	return p.pagedSet
}

func TestAValueCostsOnePageAndCountsOnce(t *testing.T) {
	f := &flush{states: map[string][]byte{}}
	var set pagedSet
	for _, size := range []int{257, 512, 513, 1024, 1025, 5000, 20_000} {
		if set = f.add(t, set, 0, size); set.size != int64(size) {
			t.Fatalf("%d values count as %d", size, set.size)
		}
	}
	if set = f.add(t, set, 20_000, 20_001); f.touched != 2 {
		t.Errorf("one more value read and wrote %d pages", f.touched)
	}
	a := new(aggregator)
	a.dropPages([]pagedSet{set}, nil)
	if !slices.Equal(slices.Sorted(slices.Values(a.Linked())), slices.Sorted(maps.Keys(f.states))) {
		t.Error("the pages that go with the tally are not those that were kept")
	}
}

func TestAMissingPageIsNotTakenForEmpty(t *testing.T) {
	values := new(udr.Map)
	values.Set(udr.StringValue("a"), udr.BoolValue(true))
	p := pager{batch: new(flush), pagedSet: pagedSet{size: 300}, loaded: map[int][]string{}}
	if p.add(values) == nil {
		t.Error("the value was added")
	}
}
