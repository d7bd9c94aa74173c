package cli

import (
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/ber"
	"github.com/weir/weir/internal/format/binary"
	"github.com/weir/weir/internal/format/builtin"
	"github.com/weir/weir/internal/format/csv"
	"github.com/weir/weir/internal/format/delimited"
	"github.com/weir/weir/internal/format/fixed"
	"github.com/weir/weir/internal/format/jsonl"
	"github.com/weir/weir/internal/format/keyvalue"
	"github.com/weir/weir/internal/format/parquet"
	"github.com/weir/weir/internal/format/xml"
)

var formats = format.Catalog{
	Formats: []format.Format{
		builtin.Asterisk, builtin.CUCM, csv.Format, builtin.FreeSWITCH, jsonl.Format, builtin.NEM12, parquet.Format, builtin.RADIUSDetail,
	},
	Kinds: []format.Kind{ber.Kind, binary.Kind, delimited.Kind, fixed.Kind, jsonl.Kind, keyvalue.Kind, xml.Kind},
}
