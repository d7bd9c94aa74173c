// Package format says what a file format provides. Each format is a package below
// this one; none knows of workflows, batches or storage.
package format

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/format/localtime"
	"github.com/weir/weir/internal/record/wrapping"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Format is a way of encoding records as bytes. The errors of its functions are
// [*agent.Mistake]s in the options, joined if there are several.
type Format struct {
	Name string
	// Extension ends the names of the files that are written.
	Extension string
	// Goal is set if it reads text.
	Goal wrapping.Goal
	// NewDecoder makes a decoder of records of type t. If t is nil, the format's
	// own type is meant, or else whatever the input says of itself. It is nil if
	// the format cannot be read.
	NewDecoder func(t *udr.Type, options ReadOptions) (Decoder, error)
	// NewEncoder makes an encoder of records of type t. It is nil if the format
	// cannot be written.
	NewEncoder func(t *udr.Type, options WriteOptions) (Encoder, error)
	// NewMessageEncoder is set if each record is a binary message of its own, which a topic carries.
	// It makes an encoder of an agent's input.
	NewMessageEncoder func(config agent.Config, topic string) (MessageEncoder, error)
	// TraceKey, if it is set, returns the field by which its records are best traced.
	TraceKey func() string
	// Personal, if it is set, returns the names of the fields that viewers may not see.
	Personal func() []string
	// NoCorrections says why its files cannot hold the reversals of weir rerate, if they cannot.
	NoCorrections string
	// Warnings are what the user should know of its definition.
	Warnings config.Report
}

// Unwrapping returns how far a source is unwrapped for it.
func (f Format) Unwrapping() wrapping.Goal { return max(f.Goal, wrapping.Records) }

// OwnRoutes returns the routes of a format that has types of its own, or nil. It
// asks with no options, so that a mistake in them does not hide the types.
func (f Format) OwnRoutes() []Route {
	if f.NewDecoder == nil {
		return nil
	}
	plain, err := f.NewDecoder(nil, ReadOptions{})
	if err != nil {
		return nil
	}
	return plain.Routes()
}

// Decoder reads streams of one format. Its readers may run concurrently.
type Decoder interface {
	agent.Decoder
	// Routes returns a route for each type of record, the main route first. It
	// returns nil if only the input can tell the types.
	Routes() []Route
}

// ExpectMore says that a source cannot end where its reader stands, as before a trailer.
// If a batch ends there, another follows even if the source grows no more, so that a
// reader sees its end and can refuse it. A reader may leave this to its Resume, which
// is called wherever a batch ends.
func ExpectMore(in agent.Stream) {
	if expecter, can := in.(interface{ ExpectMore() }); can {
		expecter.ExpectMore()
	}
}

// Route is the way by which the records of one type leave a decode agent.
type Route struct {
	Name string
	Type *udr.Type
}

// MainRoute returns the routes of a decoder whose records all have type t, which may be nil.
func MainRoute(t *udr.Type) []Route {
	if t == nil {
		return nil
	}
	return []Route{{agent.MainRoute, t}}
}

// Encoder is the same for a built-in format as for any other.
type Encoder = agent.Encoder

// Zoned is a [Decoder] that reads local times.
type Zoned interface {
	Zone() *localtime.Zone
}

// Separated is an [agent.RecordReader] of rows of cells.
type Separated interface {
	// Separator returns the one that the source has shown so far.
	Separator() byte
}

// SaveState returns the stored form of a reader's state, which is a plain struct.
func SaveState(state any) []byte {
	stored, _ := json.Marshal(state) // a plain struct cannot fail
	return stored
}

// RestoreState is the reverse of [SaveState]. With nothing stored it leaves state as it is.
func RestoreState(stored []byte, state any) error {
	if len(stored) == 0 {
		return nil
	}
	if err := json.Unmarshal(stored, state); err != nil {
		return fmt.Errorf("the decoder's stored state is damaged: %w", err)
	}
	return nil
}

// ErrInconsistent is in the fault of a value that puts the reading of earlier ones in doubt, and so fails its source.
var ErrInconsistent = errors.New("which may thus have been misread")

// The codes of the bad records that readers return.
const (
	CodeBadRecord = "BAD_RECORD"
	CodeTooLong   = "TOO_LONG"
)

// SourceError is a fault, such as a wrong header, after which no record of a
// source can be trusted.
type SourceError struct {
	// Line is 0 in a format that has no lines.
	Line, Offset int64
	Message      string
}

func (e *SourceError) Error() string {
	if e.Line == 0 {
		return fmt.Sprintf("offset %d: %s", e.Offset, e.Message)
	}
	return fmt.Sprintf("line %d: %s", e.Line, e.Message)
}

// Quote formats a piece of input for a message, cut short if it is long.
func Quote(text string) string {
	const longest = 80
	if len(text) > longest {
		return fmt.Sprintf("%.*q…", longest, text)
	}
	return fmt.Sprintf("%q", text)
}

// QuoteBytes is [Quote] for input that is not text.
func QuoteBytes(data string) string {
	const longest = 24
	switch {
	case data == "":
		return "nothing"
	case len(data) > longest:
		return fmt.Sprintf("% X …", data[:longest])
	}
	return fmt.Sprintf("% X", data)
}
