package parquet

import (
	"strings"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/jsonl"
	"github.com/weir/weir/internal/format/localtime"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// decoder reads the JSON Lines to which a Parquet file has been unwrapped.
type decoder struct{ format.Decoder }

func newDecoder(t *udr.Type, options format.ReadOptions) (format.Decoder, error) {
	if options.Unrelated {
		return nil, agent.Mistakef("format", "parquet is read from files, not from requests or messages")
	}
	if options.SkipLines != 0 {
		return nil, agent.Mistakef("skip_lines", "parquet has no lines; remove skip_lines")
	}
	if err := options.RefuseColumns("parquet"); err != nil {
		return nil, err
	}
	rows, err := jsonl.Format.NewDecoder(t, options)
	return decoder{rows}, err
}

// Zone implements [format.Zoned].
func (d decoder) Zone() *localtime.Zone { return d.Decoder.(format.Zoned).Zone() }

func (d decoder) Decode(in agent.Stream, resume []byte) agent.RecordReader {
	return reader{d.Decoder.Decode(in, resume), in}
}

type reader struct {
	agent.RecordReader
	in agent.Stream
}

func (r reader) Read(records agent.Allocator) (*udr.Record, error) {
	if r.in.Offset() == 0 {
		_ = r.in.Fill() // the stream keeps its error
		if start := r.in.Window(); start != "" && !strings.HasPrefix(start, "{") {
			return nil, &format.SourceError{Message: `it does not start with "PAR1", so it is not a Parquet file, or is encrypted`}
		}
	}
	return r.RecordReader.Read(records)
}
