package store

import (
	"maps"
	"time"

	"github.com/weir/weir/pkg/agent"
)

// Turn is a run between two restarts.
type Turn struct {
	Run      int64 `json:"run"`
	Restarts int   `json:"restarts,omitempty"`
}

// Recipe is what a turn rated by, apart from its tables and the run's version.
type Recipe struct {
	Vars map[string]Var `json:"vars"`
	// Overridden names those that differ from what the workflow and its context would give.
	Overridden []string `json:"overridden,omitempty"`
	// Files is as in [Version], for a run that has none.
	Files map[string]string `json:"files,omitempty"`
	// Outside holds the checksums of the files that it names elsewhere, which are not stored, by path.
	Outside map[string]string `json:"outside,omitempty"`
}

// Turn returns the run's present one.
func (r *Run) Turn() Turn { return Turn{r.ID, r.Restarts} }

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
		maps.EqualFunc(r.Vars, other.Vars, func(a, b Var) bool { return a.Value == b.Value && a.Base == b.Base })
}

// Rerate says which batches a run rates again.
type Rerate struct {
	// Span applies to their commits. A list that is empty matches all.
	Span
	// Sources are as in [Filter].
	Sources []string `json:"sources,omitempty"`
	TxnIDs  []int64  `json:"txns,omitempty"`
	// One request has a run for each set of variables. A batch is that run's whose Turns
	// hold the last turn to have rated it, and Others are those of the request's other runs.
	Turns  []Turn `json:"turns"`
	Others []Turn `json:"others,omitempty"`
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
	// Previewed holds the runs of the preview to which it is held.
	Previewed []int64 `json:"previewed,omitempty"`
}

// Basis is what it takes, beside its audit, to rate a batch again.
type Basis struct {
	// Turn rated it, at the time At.
	Turn
	At time.Time `json:"at"`
	// Key is that of its source. Bytes is the collector whose bytes that held, or empty for entries of ECS.
	Key      string `json:"key"`
	Bytes    string `json:"bytes,omitempty"`
	Deferred bool   `json:"deferred,omitempty"`
	// From is where it began. Growing means that its end was not known to be the source's.
	From    agent.Position `json:"from,omitzero"`
	Growing bool           `json:"growing,omitempty"`
}

// Correction says which batch another corrects, for whom and why.
type Correction struct {
	Of     int64  `json:"of"`
	User   string `json:"user"`
	Reason string `json:"reason,omitempty"`
}
