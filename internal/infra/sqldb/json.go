package sqldb

import (
	"database/sql/driver"
	"encoding/json"
	"fmt"
)

// JSON is a column that holds a value as JSON. As a scan target, Of is a pointer.
type JSON struct{ Of any }

// Value implements [driver.Valuer].
func (j JSON) Value() (driver.Value, error) {
	text, err := json.Marshal(j.Of)
	return string(text), err
}

// Scan implements [database/sql.Scanner].
func (j JSON) Scan(column any) error {
	text, isText := column.(string)
	if !isText {
		return fmt.Errorf("expected JSON text but found %T", column)
	}
	return json.Unmarshal([]byte(text), j.Of)
}

// AsJSON is the targets of [Select] for a query of one JSON column.
func AsJSON[T any](row *T) []any { return []any{JSON{row}} }

// AsIs is the targets of [Select] for a query of one plain column.
func AsIs[T any](row *T) []any { return []any{row} }
