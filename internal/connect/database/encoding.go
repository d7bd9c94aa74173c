package database

import (
	"context"
	"encoding/hex"
	"strings"
	"unicode"

	"github.com/jackc/pgx/v5"

	"github.com/weir/weir/internal/connect"
)

// encodingOption is the database's own encoding unless it is set, and then UTF-8 passes for that.
const encodingOption = "client_encoding"

// passBytesThrough is for a database that has no encoding, which would fail on text that is not UTF-8.
func passBytesThrough(ctx context.Context, conn *pgx.Conn) error {
	if conn.PgConn().ParameterStatus("server_encoding") != "SQL_ASCII" {
		return nil
	}
	_, err := conn.Exec(ctx, "SET "+encodingOption+" = 'SQL_ASCII'")
	return err
}

// Verbatim returns the text that the database stores with the bytes of a name. So any name fits
// a LATIN1 database, and is the one that a client with no encoding of its own has left there.
func (db *DB) Verbatim(ctx context.Context, from Querier, name string) (string, error) {
	if db.Kind != connect.Postgres || isASCII(name) || connect.AddressOf(db.profile).Query().Has(encodingOption) {
		return name, nil
	}
	rows, err := db.All(ctx, from, "SELECT convert_from(decode($1, 'hex'), getdatabaseencoding())", hex.EncodeToString([]byte(name)))
	switch {
	case IsRefusal(err): // the bytes are no text in that encoding
		return name, nil
	case err != nil:
		return "", err
	}
	return rows[0][0], nil
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII })
}
