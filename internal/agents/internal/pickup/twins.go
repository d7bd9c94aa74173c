package pickup

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/weir/weir/pkg/agent"
)

// Offer is a source that a scan has found ready.
type Offer struct {
	agent.Source
	Fingerprint
	Open Opener
}

// prefix is the hash of a content's first bytes.
type prefix struct {
	length int64
	hash   uint64
}

// firsts holds the offers that need not wait, by their starts.
type firsts struct {
	byPrefix map[prefix]*Offer
	lengths  map[head]map[int64]bool
}

// Queue adds offers to a scan, in their order. Only once a file has committed can another be known
// for its copy, so of those that start alike the shortest is ready, and the others wait for it.
func Queue(scan *agent.Scan, offers []*Offer, now time.Time) error {
	ahead, first := map[*Offer]*Offer{}, firsts{map[prefix]*Offer{}, map[head]map[int64]bool{}}
	for _, o := range slices.SortedStableFunc(slices.Values(offers), shorter) {
		if o.Size == 0 || o.Length == 0 {
			continue
		}
		twin, err := first.starting(o)
		switch {
		case err != nil && !errors.Is(err, fs.ErrNotExist):
			return err
		case twin == nil:
			first.add(o)
		default:
			ahead[o], twin.Twins = twin, append(twin.Twins, o.Identity)
		}
	}
	for _, o := range offers {
		if twin := ahead[o]; twin != nil {
			scan.Waiting = append(scan.Waiting, agent.Wait{Name: o.Name, Reason: twin.Name + ", which it may repeat", Until: now})
		} else {
			scan.Ready = append(scan.Ready, o.Source)
		}
	}
	return nil
}

// shorter puts a compressed file, whose length is not known, after a plain one with its start.
func shorter(a, b *Offer) int {
	return cmp.Or(cmp.Compare(a.Length, b.Length), cmp.Compare(a.Compression, b.Compression), cmp.Compare(a.From.Offset+a.Size, b.From.Offset+b.Size))
}

func (f firsts) add(o *Offer) {
	longest := o.headWithin(o.Length)
	if f.lengths[longest] == nil {
		f.lengths[longest] = map[int64]bool{}
	}
	f.lengths[longest][o.Length] = true
	f.byPrefix[prefix{o.Length, o.Start}] = o
}

// starting returns the one with whose start o starts, or nil.
func (f firsts) starting(o *Offer) (twin *Offer, _ error) {
	twin = f.byPrefix[prefix{o.Length, o.Start}]
	if twin != nil {
		return twin, nil
	}
	var lengths []int64
	for _, h := range o.heads() {
		lengths = slices.AppendSeq(lengths, maps.Keys(f.lengths[h]))
	}
	lengths = slices.DeleteFunc(lengths, func(length int64) bool { return length >= o.Length })
	if len(lengths) == 0 {
		return nil, nil
	}
	content, err := o.Open()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	err = withStart(content, func(start []byte) {
		for _, length := range lengths {
			if twin == nil && length <= int64(len(start)) {
				twin = f.byPrefix[prefix{length, xxhash.Sum64(start[:length])}]
			}
		}
	})
	return twin, err
}
