package sqlstore

import (
	"fmt"
	"slices"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/sqldb"
	"github.com/weir/weir/internal/store"
)

// choice is some entries that are to change together.
type choice struct {
	// rows holds the IDs of the rows that they have to themselves, and last is the ID of the last entry.
	rows    []int64
	entries int
	last    int64
}

// choose gives rows of their own to the first entries that match, up to the filter's limit. It takes
// fewer if that spares a split.
func choose(tx sqldb.Tx, filter store.Filter, c *condition) (chosen choice, _ error) {
	s := newSearch(filter, false)
	cuts := map[int64][]int{}
	for r, err := range s.walk(tx.Reader, c) {
		var places []int
		if err == nil {
			places, err = s.matches(&r)
		}
		if err != nil {
			return choice{}, err
		}
		room := filter.Limit - chosen.entries
		if len(places) > room && chosen.entries > 0 {
			break
		}
		places = places[:min(len(places), room)]
		for i, place := range places {
			chosen.last = r.first.ID + int64(place)
			if i == 0 || places[i-1] != place-1 {
				chosen.rows = append(chosen.rows, chosen.last)
				cuts[r.first.ID] = append(cuts[r.first.ID], place)
			}
			if i == len(places)-1 || places[i+1] != place+1 {
				cuts[r.first.ID] = append(cuts[r.first.ID], place+1)
			}
		}
		if len(places) == r.members {
			delete(cuts, r.first.ID)
		}
		chosen.entries += len(places)
		if chosen.entries == filter.Limit {
			break
		}
	}
	return chosen, splitAll(tx, cuts)
}

// isolate gives each of some entries a row of its own.
func isolate(tx sqldb.Tx, ids []int64) error {
	if len(ids) == 0 {
		return nil
	}
	s := newSearch(store.Filter{IDs: ids}, false)
	c := &condition{terms: []string{"members > 1"}}
	c.holdsAny(ids)
	cuts := map[int64][]int{}
	for r, err := range s.rows(tx.Reader, c, "") {
		var places []int
		if err == nil {
			places, err = s.matches(&r)
		}
		if err != nil {
			return err
		}
		for _, place := range places {
			cuts[r.first.ID] = append(cuts[r.first.ID], place, place+1)
		}
	}
	return splitAll(tx, cuts)
}

func splitAll(tx sqldb.Tx, cuts map[int64][]int) error {
	for id, places := range cuts {
		if err := split(tx, id, places); err != nil {
			return fmt.Errorf("split the pack of ECS entry %d: %w", id, err)
		}
	}
	return nil
}

// split cuts a row before some places, which are in order. Each entry keeps its ID, and reads as it did.
func split(tx sqldb.Tx, id int64, cuts []int) error {
	var r row
	err := required(tx.Get(rowColumns(&r), `SELECT `+rowFields+`, NULL, descriptions, signatures, contents, NULL
		FROM entries e JOIN packs USING (id) WHERE e.id = $1`, id))
	if err != nil {
		return err
	}
	var members []member
	err = r.each(allPlaces(r.members), func(entry batch.Entry) bool {
		members = append(members, member{&entry, entry.Number, entry.Data, r.signatureOf(len(members))})
		return true
	})
	if err != nil {
		return err
	}
	if err := tx.Exec(`DELETE FROM packs WHERE id = $1`, id); err != nil {
		return err
	}
	cuts = slices.Compact(slices.Concat([]int{0}, cuts, []int{r.members}))
	for i, end := range cuts[1:] {
		if err := writePart(tx, id, members[cuts[i]:end]); err != nil {
			return err
		}
	}
	return nil
}

func allPlaces(count int) []int {
	places := make([]int, count)
	for i := range places {
		places[i] = i
	}
	return places
}

// writePart stores some members of a row that is being split: the first in that row, and others in a copy of it.
func writePart(tx sqldb.Tx, whole int64, members []member) error {
	const shared = `txn, attempt, state, bound_to, closed, replayed_by, parts, workflow, context, run, time, kind, agent, tries, code, folder, file`
	first := members[0].entry
	args := append([]any{whole, first.ID}, ownValues(members)...)
	statement := `UPDATE entries SET (` + ownColumns + `) = ($3, $4, $5, $6, $7, $8, $9, $10, $11) WHERE id = $1 AND id = $2`
	if first.ID != whole {
		if err := tx.Exec(`INSERT INTO changes (entry, change) SELECT $2, change FROM changes WHERE entry = $1 ORDER BY id`, whole, first.ID); err != nil {
			return err
		}
		statement = `INSERT INTO entries (id, ` + ownColumns + `, ` + shared + `)
			SELECT $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, ` + shared + ` FROM entries WHERE id = $1`
	}
	if err := tx.Exec(statement, args...); err != nil {
		return err
	}
	if len(members) > 1 {
		return insertPack(tx, first.ID, newPack(members))
	}
	return tx.InsertNew(`pieces`, [][]any{{first.Attempt.TxnID, first.Attempt.Number, first.Number, 0, 0, first.Data}})
}
