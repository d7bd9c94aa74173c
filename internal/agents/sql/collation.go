package sql

import (
	"errors"
	"fmt"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/weir/weir/pkg/udr"
)

const mysqlDivisionByZero = 1365

// keepKey sets a column of the key to itself, since MySQL's list of updates may not be empty. Its
// usual collations take "ACME" for "acme ", so it divides by zero unless each text has the same bytes.
func (f *forwarder) keepKey(name string) string {
	same := []string{"TRUE"}
	for _, c := range f.columns {
		if c.key && c.field.Type.Kind() == udr.KindString {
			same = append(same, fmt.Sprintf("CAST(%[1]s AS BINARY) = CAST(VALUES(%[1]s) AS BINARY)", f.db.Quote(c.name)))
		}
	}
	return fmt.Sprintf("%[1]s = IF(1 / (%[2]s), %[1]s, %[1]s)", name, strings.Join(same, " AND "))
}

// explain returns why the database has refused a row.
func (f *forwarder) explain(refusal error) string {
	if e, is := errors.AsType[*mysql.MySQLError](refusal); is && e.Number == mysqlDivisionByZero && f.Mode != modeInsert {
		return "the table's collation takes its key for that of another row; make the key's columns VARBINARY, and replay it"
	}
	return strings.ToValidUTF8(refusal.Error(), "?")
}
