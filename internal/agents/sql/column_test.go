package sql

import (
	"database/sql/driver"
	"fmt"
	"testing"

	"github.com/quagmt/udecimal"

	"github.com/weir/weir/internal/connect"
	"github.com/weir/weir/pkg/udr"
)

func FuzzANumberIsTakenOnlyIfItsColumnWouldNotRoundIt(f *testing.F) {
	f.Add(int64(1250), uint8(4), uint8(2))
	f.Add(int64(-1200), uint8(4), uint8(2))
	f.Add(int64(0), uint8(0), uint8(0))
	f.Fuzz(func(t *testing.T, digits int64, scale, places uint8) {
		number := udecimal.MustFromInt64(digits, scale%19)
		c := column{capacity: capacityOf(connect.Postgres, fmt.Sprintf("numeric(38,%d)", places%19))}
		if err := c.checkNumber(udr.KindDecimal, number.String()); (err == nil) != number.Trunc(places%19).Equal(number) {
			t.Fatalf("%s in %s: %v", number, c.declared, err)
		}
	})
}

func TestSQLiteAddsExactlyOrNotAtAll(t *testing.T) {
	const numeric = int64(1)
	if total, err := sumInSQLite(nil, []driver.Value{0.1, 0.2, numeric}); total != "0.3" {
		t.Errorf("got %v, %v", total, err)
	}
	for _, terms := range [][]driver.Value{{int64(1 << 62), int64(1 << 62), numeric}, {int64(1e15), 0.01, numeric}, {"abc", int64(1), numeric}} {
		if total, err := sumInSQLite(nil, terms); !isInexactSum(err) {
			t.Errorf("%v gave %v, %v", terms, total, err)
		}
	}
}

// MariaDB's JSON is text, so no server in the tests shows this.
func TestMySQLsJSONTakesOnlyNumbersThatAFloatKeeps(t *testing.T) {
	c := column{capacity: capacityOf(connect.MySQL, "json")}
	for document, kept := range map[string]bool{
		`{"a":[0.10,1e3,9007199254740993,"12345678901234567.8901"]}`: true,
		`{"a":[12345678901234567.8901]}`:                             false,
	} {
		if err := c.checkDocument(document); (err == nil) != kept {
			t.Errorf("%s: %v", document, err)
		}
	}
}
