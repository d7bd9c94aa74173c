package dryrun

import "github.com/weir/weir/pkg/client"

// Counts is the part of a run's balance that does not depend on timing.
type Counts struct {
	In         int64 `json:"in"`
	Created    int64 `json:"created"`
	Out        int64 `json:"out"`
	Filtered   int64 `json:"filtered"`
	Duplicates int64 `json:"duplicates"`
	Errors     int64 `json:"errors"`
	Aggregated int64 `json:"aggregated"`
	// Cancelled counts batches, whose records are in none of the others.
	Cancelled int64 `json:"cancelled"`
}

// CountsOf returns those of a run.
func CountsOf(r client.Run) Counts {
	return Counts{r.In, r.Created, r.Out, r.Filtered, r.Duplicates, r.Errors, r.Aggregated, r.Cancelled}
}
