package app

import (
	"github.com/weir/weir/internal/agents/aggregate"
	"github.com/weir/weir/internal/agents/allowance"
	"github.com/weir/weir/internal/agents/archive"
	"github.com/weir/weir/internal/agents/decode"
	"github.com/weir/weir/internal/agents/dedupe"
	"github.com/weir/weir/internal/agents/diameter"
	"github.com/weir/weir/internal/agents/disk"
	"github.com/weir/weir/internal/agents/ecs"
	"github.com/weir/weir/internal/agents/encode"
	"github.com/weir/weir/internal/agents/fetch"
	"github.com/weir/weir/internal/agents/filter"
	"github.com/weir/weir/internal/agents/gtpp"
	"github.com/weir/weir/internal/agents/http"
	"github.com/weir/weir/internal/agents/kafka"
	"github.com/weir/weir/internal/agents/match"
	"github.com/weir/weir/internal/agents/post"
	"github.com/weir/weir/internal/agents/produce"
	"github.com/weir/weir/internal/agents/query"
	"github.com/weir/weir/internal/agents/radius"
	"github.com/weir/weir/internal/agents/relay"
	"github.com/weir/weir/internal/agents/reply"
	"github.com/weir/weir/internal/agents/script"
	"github.com/weir/weir/internal/agents/sequence"
	"github.com/weir/weir/internal/agents/sql"
	"github.com/weir/weir/internal/agents/upload"
	"github.com/weir/weir/internal/agents/write"
	"github.com/weir/weir/internal/erase"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/avro"
	"github.com/weir/weir/internal/format/ber"
	"github.com/weir/weir/internal/format/binary"
	"github.com/weir/weir/internal/format/builtin"
	"github.com/weir/weir/internal/format/csv"
	"github.com/weir/weir/internal/format/delimited"
	"github.com/weir/weir/internal/format/fixed"
	"github.com/weir/weir/internal/format/jsonl"
	"github.com/weir/weir/internal/format/keyvalue"
	"github.com/weir/weir/internal/format/parquet"
	"github.com/weir/weir/internal/format/protobuf"
	"github.com/weir/weir/internal/format/xml"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/agent"
)

// agents lists the built-in agents: collectors, consumers and then forwarders.
func (a *App) agents() []agent.Factory {
	return []agent.Factory{
		disk.Factory, fetch.Factory, query.Factory, ecs.Factory(func() store.ECS { return a.entries }),
		http.Factory, radius.Factory, diameter.Factory, gtpp.Factory, kafka.Factory, relay.Receive,
		decode.Factory, filter.Factory, dedupe.Factory, sequence.Factory, script.Factory, aggregate.Factory, allowance.Factory, match.Factory, reply.Factory, encode.Factory,
		write.Factory, upload.Factory, archive.Factory, sql.Factory, produce.Factory, post.Factory, relay.Send,
	}
}

// stateLayouts lists those of the built-in aggregators. An allowance's partial has the least to tell it by, so it comes last.
var stateLayouts = erase.Layouts{match.Erasing, aggregate.Erasing, allowance.Erasing}

// formats lists the built-in formats, and the kinds that a format file can describe.
var formats = format.Catalog{
	Formats: []format.Format{
		builtin.Asterisk, builtin.CUCM, csv.Format, builtin.FreeSWITCH, jsonl.Format, builtin.NEM12, parquet.Format, builtin.RADIUSDetail,
	},
	Kinds: []format.Kind{avro.Kind, ber.Kind, binary.Kind, delimited.Kind, fixed.Kind, jsonl.Kind, keyvalue.Kind, protobuf.Kind, xml.Kind},
}
