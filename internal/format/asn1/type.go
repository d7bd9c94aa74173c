// Package asn1 reads ASN.1 modules (X.680 to X.683) and resolves their types: it
// follows imports, fills in parameters and works out tags. Of constraints it reads
// sizes and ranges. It knows nothing of encodings or records.
package asn1

import (
	"fmt"
	"slices"

	"github.com/weir/weir/pkg/agent"
)

// Tag is a class and a number. Tags sort in the canonical order of X.680, and the
// zero Tag stands for none.
type Tag uint32

// The classes. A tag is its class plus its number.
const (
	Universal Tag = iota << 30
	Application
	Context
	Private
)

// MaxTagNumber is the highest number that a [Tag] holds.
const MaxTagNumber = 1<<30 - 1

// Class returns t without its number.
func (t Tag) Class() Tag { return t &^ MaxTagNumber }

// Number returns t without its class.
func (t Tag) Number() uint32 { return uint32(t & MaxTagNumber) }

// String formats t as a module does.
func (t Tag) String() string {
	return fmt.Sprintf("[%s%d]", [...]string{"UNIVERSAL ", "APPLICATION ", "", "PRIVATE "}[t>>30], t.Number())
}

// Kind is the built-in type that a type comes down to.
type Kind uint8

// The kinds of type.
const (
	Unresolved Kind = iota // its definition is not to be had
	Open                   // ANY, or a type field of a class
	Boolean
	Integer
	Enumerated
	Real
	Null
	BitString
	OctetString
	ObjectIdentifier
	RelativeOID
	CharacterString // UTF8String, or any whose characters take one byte
	BMPString
	UniversalString
	UTCTime
	GeneralizedTime
	Sequence
	Set
	Choice
	SequenceOf
	SetOf
)

// Type is a [Body] under its tags. Types may hold themselves.
type Type struct {
	// Wrappers are the explicit tags, outermost first.
	Wrappers []Tag
	// Tag is that of the value itself. A choice and an open type have none, nor has
	// an unresolved type unless it is tagged implicitly.
	Tag Tag
	// Names are the references that lead to the body, outermost first.
	Names []string
	Limits
	*Body
}

// Body is what all the references to one definition share.
type Body struct {
	Kind Kind
	// Name is that of the definition, or else is made from the place where it stands.
	Name string
	// Components are those of a sequence or set, or the alternatives of a choice.
	Components []Component
	Extensible bool
	// Item is what a SEQUENCE OF or SET OF holds.
	Item *Type
	// Numbers are the named numbers, the named bits or the items of an enumeration.
	Numbers []NamedNumber
	// Warning says where and why the type is unresolved, or lacks some of its components.
	Warning *agent.Mistake

	at    token
	scope *scope
	// unfilled is the syntax whose components or item are still to be resolved.
	unfilled *syntax
	filling  bool
}

// Mistakef returns a mistake at the place where b is written.
func (b *Body) Mistakef(format string, args ...any) *agent.Mistake {
	return b.at.mistakef(format, args...)
}

// Index returns the position of the named component, or -1.
func (b *Body) Index(name string) int {
	return slices.IndexFunc(b.Components, func(c Component) bool { return c.Name == name })
}

// ComponentNames returns the names of the components, in order.
func (b *Body) ComponentNames() []string {
	names := make([]string, len(b.Components))
	for i, c := range b.Components {
		names[i] = c.Name
	}
	return names
}

// Component is a named part of a sequence, set or choice.
type Component struct {
	Name string
	Type *Type
	// Optional is also true of a component with a default, and of an extension addition.
	Optional bool
	// Default is nil, a bool, an int64, a string of characters or octets, [Bits],
	// [EmptyList] or [OtherValue].
	Default any

	addition bool
}

// NamedNumber is a number with its name.
type NamedNumber struct {
	Name   string
	Number int64
}

type (
	// Bits is the value of a BIT STRING, as zeros and ones.
	Bits string
	// EmptyList is the value {} of a SEQUENCE OF or SET OF.
	EmptyList struct{}
	// OtherValue is a value that is not worked out, such as that of a SEQUENCE.
	OtherValue struct{}
)
