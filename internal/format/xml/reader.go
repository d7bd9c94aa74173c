package xml

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/localtime"
	"github.com/weir/weir/internal/format/scalar"
	"github.com/weir/weir/internal/format/xmlpush"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

type decoder struct {
	*plan
	parsers []scalar.Parser
}

func (p *plan) newDecoder(t *udr.Type, options format.ReadOptions) (format.Decoder, error) {
	parsers, err := p.parsers(options)
	return decoder{p, parsers}, errors.Join(err, options.RefuseColumns("XML"),
		refuseIfSet("skip_lines", options.SkipLines != 0), refuseIfSet("type", t != nil && t != p.typ))
}

func (d decoder) Routes() []format.Route { return format.MainRoute(d.typ) }

// Zone implements [format.Zoned].
func (d decoder) Zone() *localtime.Zone { return d.parsers[0].Zone() }

// state is what a reader stores in order to go on.
type state struct {
	Document json.RawMessage `json:"document"`
	Kept     []keptText      `json:"kept,omitempty"`
	Habits   scalar.Habits   `json:"habits,omitzero"`
	// RecordsEnd is the offset after the latest record, or 0.
	RecordsEnd int64 `json:"records_end,omitempty"`
}

// reader is the target of its document's subtrees.
type reader struct {
	decoder
	state
	in       agent.Stream
	document *xmlpush.Reader
	err      error

	records agent.Allocator
	made    *udr.Record
	found   []occurrence // of the fields that are being built
}

func (d decoder) Decode(in agent.Stream, resume []byte) agent.RecordReader {
	r := &reader{decoder: decoder{plan: d.plan}, in: in}
	for i := range d.parsers {
		r.parsers = append(r.parsers, d.parsers[i].Within(&r.Habits))
	}
	r.document = xmlpush.NewReader(in, r)
	r.document.Want(d.record)
	for _, f := range d.fields {
		if f.isKept() {
			r.document.Want(f.carriedPath())
		}
	}
	r.err = format.RestoreState(resume, &r.state)
	if r.err == nil && len(resume) > 0 {
		r.err = r.document.Restore(r.Document)
	}
	return r
}

func (r *reader) Resume() []byte {
	if r.document.IsOpen() || r.lacksRecord() {
		format.ExpectMore(r.in)
	}
	r.Document = r.document.State()
	return format.SaveState(r.state)
}

func (r *reader) Read(records agent.Allocator) (*udr.Record, error) {
	err := r.err
	for r.records, r.made = records, nil; r.made == nil && err == nil; {
		err = r.document.Step()
	}
	if flawed, isFlawed := errors.AsType[*xmlpush.Flawed](err); isFlawed && r.record.Selects(flawed.Root) {
		return nil, r.refuse(flawed.Root, fmt.Errorf("%s, on line %d", flawed.Cause.Message, flawed.Cause.Line))
	}
	if errors.Is(err, agent.ErrUnfinished) {
		return nil, io.EOF
	}
	return r.made, err
}

func (r *reader) Push(e *xmlpush.Element) (err error) {
	if !r.record.Selects(e) {
		return r.keep(e)
	}
	// Taking only the outer one would lose the inner in silence.
	if inner := findWithin(e, r.record); inner != nil {
		return r.refuse(e, fmt.Errorf("it holds another %s, on line %d; to make only one of them a record, name its parent in record", inner.Name, inner.Line()))
	}
	if r.made, err = r.build(r.shape, e); errors.Is(err, format.ErrInconsistent) {
		return &format.SourceError{Line: e.Line(), Offset: e.Offset, Message: err.Error()}
	} else if err != nil {
		return r.refuse(e, err)
	}
	r.RecordsEnd, r.made.Origin = r.in.Offset(), udr.Origin{Line: e.Line(), Offset: e.Offset}
	return nil
}

// Done refuses a document with no record, since a sender's new namespace would otherwise
// lose whole files in silence.
func (r *reader) Done() error {
	if r.lacksRecord() {
		return fmt.Errorf("there is no %s; check record, or set allow_empty if a document may have none", r.record)
	}
	return nil
}

func (r *reader) lacksRecord() bool { return r.RecordsEnd == 0 && r.in.Offset() > 0 && !r.allowEmpty }

func (r *reader) refuse(e *xmlpush.Element, cause error) error {
	r.RecordsEnd = r.in.Offset()
	return &agent.BadRecord{
		Code: format.CodeBadRecord, Message: cause.Error(),
		Line: e.Line(), Offset: e.Offset, Bytes: strings.NewReader(r.document.Raw()),
	}
}
