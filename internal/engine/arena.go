package engine

import "github.com/weir/weir/pkg/udr"

// arena hands out the records of one block, and the same ones for the next.
type arena struct {
	pools []pool // a workflow has few types, so a search beats a map
}

type pool struct {
	typ     *udr.Type
	records []*udr.Record
	used    int
}

func (a *arena) New(t *udr.Type) *udr.Record {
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

func (a *arena) reset() {
	for i := range a.pools {
		a.pools[i].used = 0
	}
}
