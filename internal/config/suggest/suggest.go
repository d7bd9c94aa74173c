// Package suggest finds the name that someone meant to type.
package suggest

import (
	"errors"
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// maxListed is the most names that a hint lists.
const maxListed = 24

// Closest returns the known name that is most like typed, if any is close.
func Closest(typed string, known []string) (string, bool) {
	closest, least := "", max(2, len(typed)/3)+1
	for _, name := range known {
		distance := levenshtein.ComputeDistance(strings.ToLower(typed), strings.ToLower(name))
		if distance < least && distance < len(name) {
			closest, least = name, distance
		}
	}
	return closest, closest != ""
}

// Hint returns the end of an error message: `; did you mean "name"?`, or else a
// list of the known names.
func Hint(typed string, known []string) string {
	if name, found := Closest(typed, known); found {
		return fmt.Sprintf("; did you mean %q?", name)
	}
	if len(known) == 0 || len(known) > maxListed {
		return ""
	}
	return "; choose from " + strings.Join(known, ", ")
}

// Path finds a field by its dotted name. Its error suggests the field that may be meant.
func Path(t *udr.Type, name string) (udr.Path, error) {
	path, err := t.Path(name)
	if missing, isMissing := errors.AsType[*udr.NoFieldError](err); isMissing {
		err = fmt.Errorf("%w%s", err, Hint(missing.Name, missing.Type.FieldNames()))
	}
	return path, err
}

// Setting is [Path] for the field that an agent's setting names. Its error is a mistake in that setting.
func Setting(t *udr.Type, setting, name string) (udr.Path, error) {
	path, err := Path(t, name)
	if err != nil {
		return path, agent.Mistakef(setting, "%v", err)
	}
	return path, nil
}
