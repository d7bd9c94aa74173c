package exact

import (
	"strings"

	"github.com/weir/weir/pkg/udr"
)

// Types holds the record types of a schema, under their full names.
type Types map[string]*udr.Type

// Add makes a type. It is named without its namespace, unless another already is.
func (types Types) Add(fullName string, fields []udr.Field) (*udr.Type, error) {
	name := ShortName(fullName)
	for _, other := range types {
		if other.String() == name {
			name = strings.ReplaceAll(fullName, ".", "_")
		}
	}
	t, err := udr.RecordType(name, fields...)
	if err == nil {
		types[fullName] = t
	}
	return t, err
}

// ShortName drops a namespace.
func ShortName(fullName string) string { return fullName[strings.LastIndex(fullName, ".")+1:] }
