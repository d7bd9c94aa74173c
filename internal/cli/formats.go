package cli

import (
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/asterisk"
	"github.com/weir/weir/internal/format/csv"
	"github.com/weir/weir/internal/format/jsonl"
)

var formats = format.Catalog{
	Formats: []format.Format{asterisk.Format, csv.Format, jsonl.Format},
	Kinds:   []format.Kind{},
}
