package sql

import (
	"context"
	"fmt"

	"github.com/weir/weir/internal/connect/database"
)

// A batch keeps lists that can be long in further rows of the markers' table, a page in each.
// They have a sender of their own, and count up from the time of the batch's marker.

func (p *part) addPage(s session, sender string, number int, data []byte) error {
	return s.exec(fmt.Sprintf("INSERT INTO %s (sender, refused, sent_ms, txn_id) VALUES (%s, %s, %d, %d)",
		markerTable, p.db.Placeholder(1), p.db.Placeholder(2), p.out.Committed().UnixMilli()+int64(number), p.out.TxnID()), sender, data)
}

// eachPage shows take those of a sender that meet a condition.
func (p *part) eachPage(ctx context.Context, from database.Querier, sender, condition string, take func([]byte) error) error {
	ctx, cancel := context.WithTimeout(ctx, database.Timeout)
	defer cancel()
	rows, err := from.QueryContext(ctx, fmt.Sprintf("SELECT refused FROM %s WHERE sender = %s AND %s", markerTable, p.db.Placeholder(1), condition), sender)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var data []byte
		if err := rows.Scan(&data); err != nil {
			return err
		}
		if err := take(data); err != nil {
			return err
		}
	}
	return rows.Err()
}
