package store

import (
	"slices"
	"strings"
)

// Personal is what viewers are not to see of some records.
type Personal struct {
	// Fields says of each name whether the fields that have it are personal.
	Fields map[string]bool `json:"fields"`
	// IsTraced means that one of those is a trace key.
	IsTraced bool `json:"traced,omitempty"`
	// Keys holds the names of further fields that say whose a record is. Viewers see them, but an erasure takes their ints for no quantities.
	Keys []string `json:"keys,omitempty"`
}

// PersonalByScope holds only the fields that are personal, as the latest runs have marked them.
const PersonalByScope = Catalog[Personal]("personal")

// Covers reports whether a field with a dotted name is personal, or lies within one that is.
func (p Personal) Covers(path string) bool {
	return p.Fields[path] || slices.ContainsFunc(strings.Split(path, "."), func(name string) bool { return p.Fields[name] })
}
