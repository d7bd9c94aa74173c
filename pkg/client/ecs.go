package client

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"net/http"
	"time"

	"github.com/weir/weir/pkg/udr"
)

// Entry is a rejected record or a cancelled batch.
type Entry struct {
	ID int64 `json:"id"`
	// Kind is "record", "raw" for a record that could not be decoded, or "batch".
	Kind string `json:"kind"`
	// State is "open", "replayed" or "discarded".
	State  string `json:"state"`
	Edited bool   `json:"edited,omitempty"`
	// Tries is how often it had been replayed before it was rejected this time.
	Tries int `json:"tries,omitempty"`

	Workflow string    `json:"workflow"`
	Context  string    `json:"context"`
	Run      int64     `json:"run"`
	TxnID    int64     `json:"txn"`
	Time     time.Time `json:"time"`
	// Agent is who rejected it, and ErrorCode is why.
	Agent string `json:"agent"`
	udr.ErrorCode
	// Errors holds all the record's codes. The last is ErrorCode.
	Errors []udr.ErrorCode `json:"errors"`

	Source string `json:"source"`
	Line   int64  `json:"line"`
	Offset int64  `json:"offset"`
	Size   int64  `json:"size"`
	Content
}

// Content is what an entry holds.
type Content struct {
	// Record is the record as it is to enter the agent.
	Record json.RawMessage `json:"record,omitempty"`
	// Text stands in for a record that JSON cannot hold, or holds the first 4 KiB of
	// what is no record. Bytes holds those exactly.
	Text  string `json:"text,omitempty"`
	Bytes []byte `json:"bytes,omitempty"`
}

// Selection chooses entries. A zero field matches all, but for State.
type Selection struct {
	Place
	IDs   []int64 `json:"ids,omitempty" query:"id,explode"`
	Code  string  `json:"code,omitempty" query:"code"`
	Agent string  `json:"agent,omitempty" query:"agent"`
	// Source is a source's whole name, or a file's name without its folder.
	Source string `json:"source,omitempty" query:"source"`
	// Where holds conditions on the record, each as FIELD=VALUE.
	Where []string `json:"where,omitempty" query:"where,explode"`
	// Previewed is the ID of a preview. It leaves out the entries which that did not show,
	// and those that have been changed since. If it is empty, an edit, a discard or a
	// replay is limited to the caller's last preview of the same, if one has not been acted on.
	Previewed string `json:"previewed,omitempty" query:"previewed" doc:"The ID of a preview: only the entries that it has shown, and that are unchanged."`
}

// Action is something that is done to all the entries of a selection.
type Action string

// The actions.
const (
	ActionEdit    Action = "edit"
	ActionDiscard Action = "discard"
	ActionReplay  Action = "replay"
)

// EntryPreview asks which open entries a discard or a replay would take.
type EntryPreview struct {
	Select Selection `json:"select"`
	// For, if set, holds the caller's next such action on the same selection to this
	// preview, even if that does not name it.
	For Action `json:"for,omitempty" enum:"discard,replay"`
	// MaxTries, if set, leaves out the entries that have been replayed so often.
	MaxTries int `json:"max_tries,omitempty" minimum:"0"`
}

// Previewed is what a preview has found.
type Previewed struct {
	// ID is for [Selection.Previewed]. It serves one action, within a week.
	ID string `json:"previewed"`
	// Codes counts the entries by code.
	Codes map[string]int64 `json:"codes"`
}

// PreviewEntries counts the entries that are selected, and notes which they are.
func (c *Client) PreviewEntries(ctx context.Context, p EntryPreview) (Previewed, error) {
	return call[Previewed](ctx, c, http.MethodPost, "/ecs/previews", p)
}

// EntryQuery chooses entries to show.
type EntryQuery struct {
	Selection
	// State is "open" unless set, and may be "all".
	State string `query:"state" enum:"open,replayed,discarded,all"`
	// WithContent asks for each entry's Content.
	WithContent bool `query:"content"`
}

// Entries yields the entries that match, oldest first.
func (c *Client) Entries(ctx context.Context, q EntryQuery) iter.Seq2[Entry, error] {
	return list[Entry](ctx, c, "/ecs/entries", q)
}

// CountEntries counts the entries that match, by code.
func (c *Client) CountEntries(ctx context.Context, q EntryQuery) (map[string]int64, error) {
	return call[map[string]int64](ctx, c, http.MethodGet, "/ecs/counts?"+parameters(q).Encode(), nil)
}

// EntryDetail is an entry with its content and its past.
type EntryDetail struct {
	Entry
	// Revision changes with each edit. It is 0 for what was rejected.
	Revision int64 `json:"revision,omitempty,string"`
	// Original is the content as it was rejected, if it has been edited.
	Original *Content `json:"original,omitempty"`
	// History starts with the first time that it was rejected.
	History []Happening `json:"history"`
	// RejectedAgain holds the first entries that its replay has left.
	RejectedAgain []int64 `json:"rejected_again,omitempty"`
}

// Happening is one step in the history of an entry.
type Happening struct {
	Time time.Time `json:"time"`
	// Entry is the ID that it had then.
	Entry int64 `json:"entry"`
	// Action is "rejected", "edited", "replaced", "replayed" or "discarded".
	Action string `json:"action"`
	User   string `json:"user,omitempty"`
	Detail string `json:"detail"`
}

// Entry returns one entry, in whatever state.
func (c *Client) Entry(ctx context.Context, id int64) (EntryDetail, error) {
	return call[EntryDetail](ctx, c, http.MethodGet, fmt.Sprint("/ecs/entries/", id), nil)
}

// Download returns the bytes of a cancelled batch or of a raw record: with original, those
// that were rejected.
func (c *Client) Download(ctx context.Context, id int64, original bool) (io.ReadCloser, error) {
	return c.send(ctx, http.MethodGet, fmt.Sprint("/ecs/entries/", id, "/bytes?original=", original), "", nil)
}

// Upload replaces those bytes, and keeps the original.
func (c *Client) Upload(ctx context.Context, id int64, corrected io.Reader) (Entry, error) {
	return decode[Entry](c.send(ctx, http.MethodPut, fmt.Sprint("/ecs/entries/", id, "/bytes"), "application/octet-stream", corrected))
}

// Edit changes fields of the open records that are selected. It changes none unless every
// one of them can take the values.
type Edit struct {
	Select Selection `json:"select"`
	// Set holds each value as text, by the field's dotted name.
	Set map[string]string `json:"set,omitempty"`
	// Unset names optional fields to make absent.
	Unset []string `json:"unset,omitempty"`
	// Preview only reports what would change.
	Preview bool `json:"preview,omitempty"`
}

// Edited is what an edit has done, or would do.
type Edited struct {
	// Matched counts the records selected. Changed leaves out those that had the values
	// already, and those that are being replayed.
	Matched int64 `json:"matched"`
	Changed int64 `json:"changed"`
	// Samples holds the first changes.
	Samples []Happening `json:"samples"`
	// Previewed is set by a preview. It is the ID for [Selection.Previewed].
	Previewed string `json:"previewed,omitempty"`
	// Left counts the records that match, but have arrived or changed since the preview.
	Left int64 `json:"left,omitempty"`
}

// Edit edits records, and keeps the originals.
func (c *Client) Edit(ctx context.Context, e Edit) (Edited, error) {
	return call[Edited](ctx, c, http.MethodPost, "/ecs/edits", e)
}

// Discard gives up the open entries that are selected. They stay in the balance.
type Discard struct {
	Select Selection `json:"select"`
	Reason string    `json:"reason" maxLength:"1000"`
	// Force also gives up records that their receiver may have. Without it, any such refuses the whole discard.
	Force bool `json:"force,omitempty"`
}

// Discard returns the number of entries that it has discarded.
func (c *Client) Discard(ctx context.Context, d Discard) (int64, error) {
	return call[int64](ctx, c, http.MethodPost, "/ecs/discards", d)
}

// Replay says which open entries to send back, and how.
type Replay struct {
	Select Selection `json:"select"`
	// Version is the workflow's latest unless set. It may not be older than the one that
	// rejected an entry. With SameVersion it is that one.
	Version     int  `json:"version,omitempty" minimum:"0"`
	SameVersion bool `json:"same_version,omitempty"`
	// Vars override those of the runs that rejected the entries.
	Vars map[string]Var `json:"vars,omitempty"`
	// MaxTries, if set, leaves out the entries that have been replayed so often.
	MaxTries int `json:"max_tries,omitempty" minimum:"0"`
	// Force lets records through that are too old to check for duplicates.
	Force bool `json:"force,omitempty"`
	// Received means that the receivers have the records, which then count as delivered but are not sent.
	Received bool `json:"received,omitempty"`
	Debug    bool `json:"debug,omitempty"`
}

// Replay starts a run for each workflow and set of variables that has left such entries.
// It does not wait for them.
func (c *Client) Replay(ctx context.Context, r Replay) ([]Run, error) {
	return call[[]Run](ctx, c, http.MethodPost, "/ecs/replays", r)
}
