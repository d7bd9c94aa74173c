package store

import (
	"maps"
	"slices"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/config"
)

// Recipe is what a turn rated by, apart from its tables and the run's version.
type Recipe struct {
	Vars map[string]config.Var `json:"vars"`
	// Overridden names those that differ from what the workflow and its context would give.
	Overridden []string `json:"overridden,omitempty"`
	// Files holds the checksum of each file by its path in the folder, for a run that has no version.
	Files map[string]string `json:"files,omitempty"`
	// Outside holds the checksums of the files that it names elsewhere, which are not stored, by path.
	Outside map[string]string `json:"outside,omitempty"`
}

// Generation returns the run's present one.
func (r *Run) Generation() batch.Generation { return batch.Generation{Run: r.ID, Restarts: r.Restarts} }

// IsPreview reports whether the run only reports what a re-rate would do.
func (r *Run) IsPreview() bool { return r.Rerate != nil && r.Rerate.Preview }

// AsOf returns the run with the recipe that it had after some restarts.
func (r *Run) AsOf(restarts int) Run {
	then := *r
	if restarts < len(r.Earlier) {
		then.Recipe, then.Restarts = r.Earlier[restarts], restarts
	}
	return then
}

// RatesAs reports whether two runs make the same of the same records and tables.
func (r *Run) RatesAs(other *Run) bool {
	return r.Dir == other.Dir && r.Version == other.Version && maps.Equal(r.Files, other.Files) && maps.Equal(r.Outside, other.Outside) &&
		maps.EqualFunc(r.Vars, other.Vars, config.Var.Equal)
}

// Rerate says which batches a run rates again.
type Rerate struct {
	// Span applies to their commits. A list that is empty matches all.
	Span
	// Sources holds whole names of sources, or what follows their last slash.
	Sources []string `json:"sources,omitempty"`
	TxnIDs  []int64  `json:"txns,omitempty"`
	// One request has a run for each set of variables. A batch is that run's whose Turns
	// hold the last turn to have rated it, and Others are those of the request's other runs.
	Generations []batch.Generation `json:"turns"`
	Others      []batch.Generation `json:"others,omitempty"`
	// Mixed is a variable that names a table, and that is not the same in all those runs.
	Mixed string `json:"mixed,omitempty"`

	Reason string `json:"reason,omitempty"`
	// Force means that it goes on past what it cannot put right.
	Force bool `json:"force,omitempty"`
	// Preview means that it only reports, with its totals grouped by the field By.
	Preview bool   `json:"preview,omitempty"`
	By      string `json:"by,omitempty"`

	// Until, if set, leaves out each batch that committed later, and each replay too.
	Until time.Time `json:"until,omitzero"`
	// Chosen is a checksum of the batches that were chosen, and of their corrections so far.
	Chosen string `json:"chosen,omitempty"`
	// Previewed holds the runs of the preview that it must match.
	Previewed []int64 `json:"previewed,omitempty"`
}

// Given returns the variables that have another value than the workflow and its context would give them.
func (r Recipe) Given() map[string]config.Var {
	given := maps.Clone(r.Vars)
	maps.DeleteFunc(given, func(name string, _ config.Var) bool { return !slices.Contains(r.Overridden, name) })
	return given
}
