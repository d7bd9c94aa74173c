package dryrun

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/weir/weir/internal/dryrun/diff"
	"github.com/weir/weir/internal/record/codec"
	"github.com/weir/weir/pkg/udr"
)

// arrival is a record that has reached the output boundary in a try.
type arrival struct {
	origin udr.Origin
	data   []byte
}

// Effect says how the records that a try delivers, or adds up, differ from those of another on the same sample.
func (t *TryResult) Effect(before *TryResult) (*diff.Report, error) {
	report := &diff.Report{SampleSize: diff.UsualSample}
	var records codec.Decoder
	restore := func(all []arrival, i int) (*udr.Record, error) {
		if i >= len(all) {
			return nil, nil
		}
		r, err := records.Decode(all[i].data)
		if err == nil {
			r.Origin = all[i].origin
		}
		return r, err
	}
	for _, agent := range keysOfBoth(before.arrivals, t.arrivals) {
		for _, offset := range keysOfBoth(before.arrivals[agent], t.arrivals[agent]) {
			was, is := before.arrivals[agent][offset], t.arrivals[agent][offset]
			for i := range max(len(was), len(is)) {
				old, oldErr := restore(was, i)
				now, nowErr := restore(is, i)
				if err := errors.Join(oldErr, nowErr); err != nil {
					return nil, err
				}
				report.Add(agent, old, now)
			}
		}
	}
	return report, nil
}

func keysOfBoth[K cmp.Ordered, V any](a, b map[K]V) []K {
	all := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(all)
	return slices.Compact(all)
}
