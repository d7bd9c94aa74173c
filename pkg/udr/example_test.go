package udr_test

import (
	"fmt"

	"github.com/weir/weir/pkg/udr"
)

func Example() {
	cell, _ := udr.RecordType("Cell", udr.Field{Name: "id", Type: udr.IntType})
	session, _ := udr.RecordType("Session",
		udr.Field{Name: "bytes", Type: udr.IntType},
		udr.Field{Name: "cell", Type: cell, Optional: true},
	)

	r := udr.New(session)
	fmt.Println(r)
	fmt.Println(r.Set("cell.id", udr.IntValue(7)), r)
	fmt.Println(r.Set("bytes", udr.StringValue("many")))
	// Output:
	// Session{bytes: 0}
	// <nil> Session{bytes: 0, cell: Cell{id: 7}}
	// Session.bytes: expected int but got string
}

// An agent is given sealed records, and changes a copy.
func ExampleRecord_CopyFrom() {
	reading, _ := udr.RecordType("Reading", udr.Field{Name: "kwh", Type: udr.IntType})
	given := udr.New(reading)
	given.Seal()

	changed := udr.New(reading)
	changed.CopyFrom(given)
	changed.Put(0, udr.IntValue(12))
	changed.AddError("ESTIMATED", "the meter was not read")
	fmt.Println(given, changed, changed.Errors())
	// Output: Reading{kwh: 0} Reading{kwh: 12} [{ESTIMATED the meter was not read}]
}
