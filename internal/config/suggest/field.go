package suggest

import (
	"errors"
	"fmt"

	"github.com/weir/weir/pkg/udr"
)

// Path finds a field by its dotted name. Its error suggests the field that may be meant.
func Path(t *udr.Type, name string) (udr.Path, error) {
	path, err := t.Path(name)
	if missing, isMissing := errors.AsType[*udr.NoFieldError](err); isMissing {
		err = fmt.Errorf("%w%s", err, Hint(missing.Name, missing.Type.FieldNames()))
	}
	return path, err
}
