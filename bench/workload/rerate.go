package workload

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// RaisedRates is the name of the deck that RaiseRates writes.
const RaisedRates = "rates-raised.csv"

// RaiseRates writes the workload's deck again, with every tenth rate higher by one.
func RaiseRates(dir string) error {
	deck, err := os.ReadFile(filepath.Join(dir, "rates.csv"))
	if err != nil {
		return err
	}
	rows := strings.Split(string(deck), "\n")
	for i := 10; i < len(rows); i += 10 {
		rows[i] = strings.Replace(rows[i], ",0.", ",1.", 1)
	}
	return os.WriteFile(filepath.Join(dir, RaisedRates), []byte(strings.Join(rows, "\n")), 0o666)
}

// Billed is what a folder of output comes to, once each reversal has cancelled its row.
type Billed struct {
	rows      map[string]int
	reversals int
	// charge is the plain sum of that column, in ten-thousandths.
	charge int64
}

// The columns of the output that a reversal negates, and the one that marks it.
const (
	secondsColumn = 5
	chargeColumn  = 7
	markColumn    = 8
)

// ReadBilled reads all the output in a folder.
func ReadBilled(outputDir string) (*Billed, error) {
	b := &Billed{rows: map[string]int{}}
	err := EachOutput(outputDir, b.add)
	maps.DeleteFunc(b.rows, func(_ string, count int) bool { return count == 0 })
	return b, err
}

func (b *Billed) add(row []string) error {
	charge, err := strconv.ParseInt(strings.Replace(row[chargeColumn], ".", "", 1), 10, 64)
	b.charge += charge
	count := 1
	if len(row) > markColumn && row[markColumn] == "reversal" {
		b.reversals, count = b.reversals+1, -1
		row[secondsColumn], row[chargeColumn] = strings.TrimPrefix(row[secondsColumn], "-"), strings.TrimPrefix(row[chargeColumn], "-")
	}
	b.rows[strings.Join(row[:markColumn], ",")] += count
	return err
}

// CheckCorrected checks that b, which was before and has been rated again, comes to what a
// fresh run gives, and that no call was reversed but those which differ.
func (b *Billed) CheckCorrected(before, fresh *Billed) error {
	differing := 0
	for row := range before.rows {
		if fresh.rows[row] == 0 {
			differing++
		}
	}
	switch reversed := b.reversals - before.reversals; {
	case differing == 0:
		return errors.New("no call differs, so nothing is shown")
	case b.charge != fresh.charge:
		return fmt.Errorf("the charges add up to %d ten-thousandths, not %d", b.charge, fresh.charge)
	case !maps.Equal(b.rows, fresh.rows):
		return fmt.Errorf("the %d rows that stand are not the %d of a fresh run", len(b.rows), len(fresh.rows))
	case reversed != differing:
		return fmt.Errorf("%d calls were reversed, but %d differ", reversed, differing)
	}
	return nil
}
