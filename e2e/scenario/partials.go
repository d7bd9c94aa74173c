package scenario

import (
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// TotalsWorkflow adds up the partials in the folder in, by account and hour.
const TotalsWorkflow = `name: totals
vars: { in: in, out: out }
types:
  Partial: { id: int, account: string, at: time, hour: int, units: int, cell: string }
agents:
  - disk: { dir: "${in}", copies: read }
  - decode: { format: csv, type: Partial }
  - dedupe: { key: [id], window: 1d }
  - aggregate:
      key: [account]
      time: at
      window: 1h
      fields: { n: count, units: sum(units), least: min(units), most: max(units), opening: first(id), closing: last(id), cells: distinct(cell) }
  - encode: csv
  - write: "${out}"
`

// A later partial of an account has a higher ID, so SQL finds the first and the last by that.
const totalsQuery = `SELECT account, hour, count(*), sum(units), min(units), max(units), min(id), max(id), count(DISTINCT cell)
	FROM (SELECT DISTINCT * FROM partials) once GROUP BY account, hour`

var firstHour = time.Date(2025, time.March, 1, 0, 0, 0, 0, time.UTC)

// WritePartials fills a folder with files of shuffled partials, a third of them repeated. It
// returns the rows that a database makes of the same.
func WritePartials(dir string, db *sql.DB, partials, files int) ([]string, error) {
	random := rand.New(rand.NewPCG(6, 0))
	var lines, values []string
	for id := range partials {
		at := firstHour.Add(time.Duration(id) * 6 * time.Hour / time.Duration(partials)).Truncate(time.Second)
		account := fmt.Sprint("a", random.IntN(partials/5))
		units := random.IntN(2001) - 1000
		cell := random.IntN(3)
		for range 1 + random.IntN(3)/2 {
			lines = append(lines, fmt.Sprintf("%d,%s,%s,%d,%d,%d\n", id, account, at.Format(time.RFC3339), at.Hour(), units, cell))
			values = append(values, fmt.Sprintf("(%d, '%s', %d, %d, %d)", id, account, at.Hour(), units, cell))
		}
	}
	random.Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
	err := os.MkdirAll(dir, 0o777)
	for i, some := range slices.Collect(slices.Chunk(lines, len(lines)/files+1)) {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".csv")), []byte("id,account,at,hour,units,cell\n"+strings.Join(some, "")), 0o666))
	}
	_, loadErr := db.Exec(`CREATE TABLE partials (id int, account text, hour int, units int, cell int); INSERT INTO partials VALUES ` + strings.Join(values, ", "))
	if err = errors.Join(err, loadErr, Age(dir)); err != nil {
		return nil, err
	}
	return queryTotals(db)
}

func queryTotals(db *sql.DB) (totals []string, err error) {
	rows, err := db.Query(totalsQuery)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var account string
		var hour time.Duration
		var n [7]int
		if err := rows.Scan(&account, &hour, &n[0], &n[1], &n[2], &n[3], &n[4], &n[5], &n[6]); err != nil {
			return nil, err
		}
		start := firstHour.Add(hour * time.Hour)
		totals = append(totals, fmt.Sprintf("%s,%s,%s,%d,%d,%d,%d,%d,%d,%d,false\n",
			account, start.Format(time.RFC3339), start.Add(time.Hour).Format(time.RFC3339), n[0], n[1], n[2], n[3], n[4], n[5], n[6]))
	}
	slices.Sort(totals)
	return totals, rows.Err()
}

// CheckRows reports the first difference between a folder's rows and those that are wanted.
func CheckRows(dir string, want []string) error {
	got, err := ReadRows(dir)
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			return fmt.Errorf("row %d is %q, not %q", i, got[i], want[i])
		}
	}
	if len(got) != len(want) {
		return fmt.Errorf("there are %d rows, not %d", len(got), len(want))
	}
	return err
}
