// Package suggest finds the name that someone meant to type.
package suggest

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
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
