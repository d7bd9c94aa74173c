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

type Session struct {
	User     string
	Up, Down int64
}

func (s Session) Bytes() int64 { return s.Up + s.Down }

func ExampleTypeFor() {
	r := udr.New(udr.TypeFor[Session]())
	fmt.Println(r.SetFrom(Session{User: "ann", Up: 1, Down: 2}), r)
	fmt.Println(r.Set("up", udr.IntValue(10)), r)
	fmt.Println(r.Set("bytes", udr.IntValue(0)))

	var session Session
	err := r.Scan(&session)
	fmt.Println(err, session.Up)
	// Output:
	// <nil> Session{user: "ann", up: 1, down: 2, bytes: 3}
	// <nil> Session{user: "ann", up: 10, down: 2, bytes: 12}
	// Session.bytes: the field is read-only
	// <nil> 10
}
