package agent

import (
	"github.com/weir/weir/pkg/udr"
)

// Extension is something that a build adds to weir: a [Factory], a [RecordType], a [Format]
// or a [Function].
type Extension interface{ extends() }

func (Factory) extends()    {}
func (RecordType) extends() {}
func (Format) extends()     {}
func (Function) extends()   {}

// RecordType is a type that every workflow has, together with those within it.
type RecordType struct{ Type *udr.Type }

// DefineType makes the struct T a record type, as [udr.TypeFor] does.
func DefineType[T any]() RecordType { return RecordType{udr.TypeFor[T]()} }
