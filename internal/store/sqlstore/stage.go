package sqlstore

import (
	"context"
	"path"
	"slices"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/batch/signature"
	"github.com/weir/weir/internal/infra/sqldb"
	"github.com/weir/weir/pkg/agent"
)

// StageEntries implements [store.ECS]. Entries that are alike share a row, since a
// row with its indexes costs the database some thirty times what rating a record does.
func (s *Store) StageEntries(ctx context.Context, attempt agent.Attempt, pieces []batch.Piece) error {
	staged := staging{attempt: attempt}
	for _, alike := range gather(pieces) {
		staged.add(alike)
	}
	return s.writeBatch(ctx, attempt, staged.write)
}

// likeness is all that the members of a pack have in common.
type likeness struct {
	scope                      batch.Scope
	run, time                  int64
	kind                       batch.EntryKind
	agent, code, source, trace string
	tries                      int
}

// likenessOf returns false for a piece that needs a row of its own. A row that comes again is known by its
// first number, and a receiver may refuse other records each time that a batch is published.
func likenessOf(piece batch.Piece) (_ likeness, canShare bool) {
	e := piece.Entry
	if e == nil || piece.Part > 0 || piece.Revision != 0 || e.Batch != nil || e.Keys != nil || e.Cause().Code == batch.CodeRefused {
		return likeness{}, false
	}
	return likeness{e.Scope, e.Run, e.Time.UnixNano(), e.Kind, e.Agent, e.Cause().Code, e.Source, e.Trace, e.Tries}, true
}

// fewPieces keep their order. Of more, those that are alike move up to the first of them.
const fewPieces = 100

// gather returns the pieces of each row.
func gather(pieces []batch.Piece) (rows [][]batch.Piece) {
	open := map[likeness]int{}
	for _, piece := range pieces {
		like, canShare := likenessOf(piece)
		at, isOpen := open[like]
		if canShare && isOpen && len(rows[at]) < maxMembers && (at == len(rows)-1 || len(pieces) > fewPieces) {
			rows[at] = append(rows[at], piece)
			continue
		}
		if canShare {
			open[like] = len(rows)
		}
		rows = append(rows, []batch.Piece{piece})
	}
	return rows
}

// staging is what some pieces come to in the tables.
type staging struct {
	attempt agent.Attempt
	signer  signer
	pieces  [][]any
	rows    []stagedRow
	entries int64
}

type stagedRow struct {
	// place is the number of entries before it.
	place  int64
	values []any
	pack   *pack
}

func (s *staging) add(alike []batch.Piece) {
	first := alike[0]
	if len(alike) == 1 {
		s.pieces = append(s.pieces, []any{s.attempt.TxnID, s.attempt.Number, first.Number, first.Revision, first.Part, first.Data})
	}
	e := first.Entry
	if e == nil {
		return
	}
	members := make([]member, len(alike))
	for i, piece := range alike {
		members[i] = member{piece.Entry, piece.Number, piece.Data, s.signer.sign(piece.Entry, piece.Data)}
	}
	folder, file := path.Split(e.Source)
	row := stagedRow{place: s.entries, values: append(ownValues(members),
		s.attempt.TxnID, s.attempt.Number, first.Part+1, "staged", e.Scope.Workflow(), e.Scope.Context(), e.Run,
		e.Time.UnixMicro(), e.Kind, e.Agent, e.Tries, []byte(e.Cause().Code), []byte(folder), []byte(file),
	)}
	if len(members) > 1 {
		row.pack = new(newPack(members))
	}
	s.rows = append(s.rows, row)
	s.entries += int64(len(members))
}

func (s *staging) write(tx sqldb.Tx) error {
	if err := tx.InsertNew(`pieces`, s.pieces); err != nil || s.entries == 0 {
		return err
	}
	firstID, err := tx.ReserveIDs("entries", s.entries)
	if err != nil {
		return err
	}
	rows := make([][]any, len(s.rows))
	for i, row := range s.rows {
		rows[i] = slices.Concat([]any{firstID + row.place}, row.values)
	}
	err = tx.InsertNew(`entries (id, `+ownColumns+`, txn, attempt, parts, state, workflow, context, run, time, kind, agent, tries, code, folder, file)`, rows)
	for i := 0; err == nil && i < len(s.rows); i++ {
		if row := s.rows[i]; row.pack != nil {
			err = insertPack(tx, firstID+row.place, *row.pack)
		}
	}
	return err
}

// ownColumns are those of a row that depend on which members it has.
const ownColumns = `number, members, start, reach, entry, word0, word1, word2, word3`

func ownValues(members []member) []any {
	first := members[0]
	start, end := first.entry.Offset, first.entry.Offset
	for _, m := range members {
		start = min(start, m.entry.Offset)
		end = max(end, m.entry.Offset)
	}
	words := signature.Any
	if len(members) == 1 {
		words = first.signature
	}
	return []any{first.number, len(members), start, end - start, sqldb.JSON{Of: first.entry}, words[0], words[1], words[2], words[3]}
}

// insertPack does nothing if the row was a repeat, and so has not been inserted.
func insertPack(tx sqldb.Tx, id int64, p pack) error {
	return tx.Exec(`INSERT INTO packs SELECT id, $2, $3, $4 FROM entries WHERE id = $1`, id, p.descriptions, p.signatures, p.contents)
}
