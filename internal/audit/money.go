package audit

import (
	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/pkg/client"
	"github.com/weir/weir/pkg/udr"
)

// money is what some batches have delivered, net of corrections.
type money struct {
	records int64
	sums    map[string]udr.Decimal
}

func moneyOf(amounts ...batch.Amounts) (m money) {
	for _, each := range amounts {
		m.add(money{each.Records, each.Sums})
	}
	return m
}

func (m *money) add(more money) {
	m.records += more.records
	m.sums = batch.AddSums(m.sums, more.sums)
}

func (m money) describe(unsummed int64) client.Delivered {
	return client.Delivered{Records: m.records, Amounts: texts(m.sums), Unsummed: unsummed}
}

// unsummedOf returns 1 for a batch that has delivered records, but had no amounts to add up.
func unsummedOf(a batch.Audit) int64 {
	if a.Balance.Total.Out > 0 && !a.Balance.Summed {
		return 1
	}
	return 0
}

func texts(sums map[string]udr.Decimal) map[string]string {
	all := map[string]string{}
	for name, sum := range sums {
		all[name] = sum.String()
	}
	return all
}
