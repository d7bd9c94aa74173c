// Package arena hands out records, and uses them again.
package arena

import "github.com/weir/weir/pkg/udr"

// Arena is an allocator whose records last until [Arena.Reset]. The zero value is ready to use.
type Arena struct {
	pools []pool // a workflow has few types, so a search beats a map
}

type pool struct {
	typ     *udr.Type
	records []*udr.Record
	used    int
}

// New returns a record that is as good as new.
func (a *Arena) New(t *udr.Type) *udr.Record {
	for i := range a.pools {
		if a.pools[i].typ == t {
			return a.pools[i].take()
		}
	}
	a.pools = append(a.pools, pool{typ: t})
	return a.pools[len(a.pools)-1].take()
}

func (p *pool) take() *udr.Record {
	if p.used == len(p.records) {
		p.records = append(p.records, udr.New(p.typ))
	} else {
		p.records[p.used].Reset()
	}
	p.used++
	return p.records[p.used-1]
}

// Reset takes all records back.
func (a *Arena) Reset() {
	for i := range a.pools {
		a.pools[i].used = 0
	}
}
