package workflow

import (
	"cmp"
	"context"
	"errors"
	"os"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/table"
)

// CheckTables returns the faults of the tables whose files were copied with the workflow.
func (w *Workflow) CheckTables(ctx context.Context) (report config.Report) {
	for _, t := range w.Tables {
		if t.Copied {
			report = append(report, t.faults(ctx)...)
		}
	}
	return report
}

// CheckTariffs returns the faults of the tiers, bands and holidays, which are rules as a script's
// are. It passes over a query, and a file that only another machine may have.
func (w *Workflow) CheckTariffs(ctx context.Context) (report config.Report) {
	for _, t := range w.Tables {
		if _, err := os.Stat(t.Path); err == nil && t.HasRules() {
			report = append(report, t.faults(ctx)...)
		}
	}
	return report
}

func (t Table) faults(ctx context.Context) (report config.Report) {
	content, err := t.Read(ctx)
	if err == nil {
		_, err = t.Count(content)
	}
	faults, areFaults := errors.AsType[table.Faults](err)
	if err != nil && !areFaults {
		faults = table.Faults{{Cause: err}}
	}
	for _, fault := range faults {
		file := t.Path
		if t.IsFolder() {
			file = cmp.Or(string(fault.Path), t.Path)
		}
		report = append(report, config.Finding{File: file, Line: int(fault.Line), Column: 1, Message: fault.Cause.Error()})
	}
	return report
}
