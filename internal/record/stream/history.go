package stream

import (
	"io"

	"github.com/weir/weir/internal/record/parquettype"
	"github.com/weir/weir/pkg/agent"
)

// History is what a position says of its source's past, so that no record is read wrongly
// when the source turns out to go on, or to repeat another.
type History struct {
	// Cut is set if the last thing before the position was ended by the end of the source.
	Cut     *Cut    `json:"cut,omitempty"`
	Overlap Overlap `json:"overlap,omitzero"`
	// Repeated is the offset up to which the source holds the same bytes as one that has committed.
	Repeated int64 `json:"repeated,omitempty"`
	// Body lies just after the start of the first record, if one has been read.
	Body int64 `json:"body,omitempty"`
	// Cancelled is where the first batch began that went to ECS whole, if one did.
	Cancelled *int64 `json:"cancelled_from,omitempty"`
	// Columns is set if the source is a Parquet file, for whoever has only the text of its rows.
	Columns *parquettype.Column `json:"columns,omitempty"`
}

// Cut is a piece of a source that is to be read again if the source goes on.
type Cut struct {
	From agent.Position `json:"from"`
	// Until is where the source ended, and Checksum that of its bytes up to there.
	Until    int64  `json:"until"`
	Checksum uint64 `json:"checksum,string"`
	// Delivered means that it is one record, which has been passed on. Cancelled means that it
	// is a whole batch in ECS.
	Delivered bool `json:"delivered,omitempty"`
	Cancelled bool `json:"cancelled,omitempty"`
	// Entries holds the offsets of what the batch TxnID has sent to ECS from it, under the name Source.
	Entries []int64 `json:"entries,omitempty"`
	TxnID   int64   `json:"txn"`
	Source  string  `json:"source"`
	// Keys holds the duplicate keys that its records have stored.
	Keys []string `json:"keys,omitempty"`
}

// Overlap is the bytes after a position that were read as a [Cut].
type Overlap struct {
	Until int64 `json:"until,omitempty"`
	// Delivered means that their records are not to be passed on again.
	Delivered bool     `json:"delivered,omitempty"`
	Keys      []string `json:"keys,omitempty"`

	// The rest holds for one batch. Closes has the keys to which the entries of cuts are bound, with spaces between them.
	// Refusal is why the batch must go to ECS whole.
	Closes  string `json:"closes,omitempty"`
	Refusal string `json:"refusal,omitempty"`
}

// at returns what is left of a history once a stream has moved from start to offset.
func (h History) at(start, offset int64) History {
	h.Overlap.Closes, h.Overlap.Refusal = "", ""
	if offset > start {
		h.Cut = nil
	}
	if offset >= h.Overlap.Until {
		h.Overlap = Overlap{}
	}
	if offset >= h.Repeated {
		h.Repeated = 0
	}
	return h
}

// HistoryOf returns that of a position.
func HistoryOf(p agent.Position) (History, error) {
	s, _, err := Resume(nil, p, false)
	if err != nil {
		return History{}, err
	}
	return s.History, nil
}

// Amend returns a position with its history changed.
func Amend(p agent.Position, change func(*History)) (agent.Position, error) {
	s, resume, err := Resume(nil, p, false)
	if err != nil {
		return p, err
	}
	change(&s.History)
	return s.position(resume, s.History), nil
}

// WithColumns returns a position with those of its source, if that has any.
func WithColumns(p agent.Position, columns *parquettype.Column) (agent.Position, error) {
	if columns == nil {
		return p, nil
	}
	return Amend(p, func(h *History) { h.Columns = columns })
}

// Columns returns those of a Parquet file, once the stream has been filled, or else nil.
func (s *Stream) Columns() *parquettype.Column { return s.History.Columns }

// DoubtEnd has the stream end with [agent.ErrUnfinished] at first, even if its source is complete.
// A reader then stops before whatever only the end of the source would end.
func (s *Stream) DoubtEnd() {
	if !s.growing && s.err == nil {
		s.growing, s.doubted = true, true
	}
}

// ConfirmEnd undoes DoubtEnd once that end has been met, and reports whether it has been.
func (s *Stream) ConfirmEnd() bool {
	if s.doubted && s.err == agent.ErrUnfinished { //nolint:errorlint // it is the stream's own
		s.growing, s.err = false, io.EOF
	}
	return s.InTail()
}

// InTail reports whether ConfirmEnd has succeeded.
func (s *Stream) InTail() bool { return s.doubted && !s.growing }

// Checkpoint is Position for a place at which no batch ends.
func (s *Stream) Checkpoint(resume []byte) agent.Position {
	s.Flush()
	s.expecting = false
	history := s.History.at(s.start, s.offset)
	history.Cut = nil
	return s.position(resume, history)
}
