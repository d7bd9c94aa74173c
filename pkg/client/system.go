package client

import (
	"context"
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"time"
)

// Source is how far a source has come.
type Source struct {
	Workflow  string `json:"workflow"`
	Context   string `json:"context"`
	Collector string `json:"collector"`
	Name      string `json:"name"`
	// Position is the offset up to which it has committed.
	Position int64 `json:"position"`
	// Step is "unread", "waiting", "claimed", "shipped", "processing", "committed", "published" or "done".
	Step string `json:"step"`
	// TxnID is its batch, from "claimed" to "published".
	TxnID int64 `json:"txn,omitempty"`
	// Holder is the execution name of the service that has it.
	Holder string `json:"holder,omitempty"`
	// Since is when it was claimed, or began to wait.
	Since time.Time `json:"since"`
	// WaitingFor says what must happen next.
	WaitingFor string `json:"waiting_for,omitempty"`
}

// SourceQuery chooses sources.
type SourceQuery struct {
	Workflow string `query:"workflow"`
	// All includes those that are done.
	All bool `query:"all"`
}

// Sources yields the sources that match, by workflow.
func (c *Client) Sources(ctx context.Context, q SourceQuery) iter.Seq2[Source, error] {
	return list[Source](ctx, c, "/sources", q)
}

// Dismissal names a source that is unread, with or without its folder.
type Dismissal struct {
	Source   string `json:"source"`
	Workflow string `json:"workflow,omitempty"`
	Context  string `json:"context,omitempty"`
	Reason   string `json:"reason" minLength:"1"`
}

// Dismiss has an unread source no longer keep the audit open, for as long as it stays as it is.
func (c *Client) Dismiss(ctx context.Context, d Dismissal) error {
	return c.do(ctx, http.MethodPost, "/sources/dismissals", d)
}

// Cancel has a batch that has not committed go to ECS whole, when a processor next has it.
func (c *Client) Cancel(ctx context.Context, txnID int64) error {
	return c.do(ctx, http.MethodPost, fmt.Sprint("/batches/", txnID, "/cancel"), nil)
}

// Resolution is what the receiver says of an output that weir cannot find.
type Resolution struct {
	// Received means that it has arrived. Otherwise it is delivered again.
	Received bool `json:"received"`
}

// Resolve decides on the output of a batch that is in doubt, when a run next has the batch.
func (c *Client) Resolve(ctx context.Context, txnID int64, how Resolution) error {
	return c.do(ctx, http.MethodPost, fmt.Sprint("/batches/", txnID, "/resolve"), how)
}

// Instance is one service in one process.
type Instance struct {
	Service string `json:"service"`
	// Name is its execution name.
	Name    string    `json:"name"`
	Started time.Time `json:"started"`
}

// System is an installation, as its control service knows it.
type System struct {
	Name       string            `json:"name"`
	Properties map[string]string `json:"properties"`
	// Connections holds the scheme and the host of each, by name.
	Connections map[string]string `json:"connections"`
	Contexts    []string          `json:"contexts"`
	// Instances are those that are live.
	Instances []Instance `json:"instances"`
}

// System describes the installation.
func (c *Client) System(ctx context.Context) (System, error) {
	return call[System](ctx, c, http.MethodGet, "/system", nil)
}

// ConnectionTest says how to test a connection.
type ConnectionTest struct {
	// Context, if set, binds the name first.
	Context string `json:"context,omitempty"`
	// Service is events for a connection that notifications use, and else processor, unless set.
	Service string `json:"service,omitempty" enum:"collector,processor,ecs,events,control"`
}

// TestResult is how a connection looks from one instance.
type TestResult struct {
	Instance
	// Fault is empty if the test has passed.
	Fault string `json:"fault,omitempty"`
}

// TestConnection has each instance of a service test a connection. It needs no store.
func (c *Client) TestConnection(ctx context.Context, name string, how ConnectionTest) ([]TestResult, error) {
	return call[[]TestResult](ctx, c, http.MethodPost, "/connections/"+url.PathEscape(name)+"/test", how)
}

// Prune says how to prune.
type Prune struct {
	// Preview only counts.
	Preview bool `json:"preview,omitempty"`
}

// Pruned counts what has been removed, or would be.
type Pruned struct {
	Events  int64 `json:"events"`
	Entries int64 `json:"entries"`
	Audits  int64 `json:"audits"`
	// Trails counts the batches that can no longer be traced or rated again.
	Trails   int64 `json:"trails"`
	Runs     int64 `json:"runs"`
	Versions int64 `json:"versions"`
	Files    int64 `json:"files"`
	// Usage counts the delivered records that weir find no longer has, and Compacted those that have gone into Parquet files.
	Usage     int64 `json:"usage"`
	Compacted int64 `json:"compacted"`
	// The bytes that the store takes on disk.
	SizeBefore int64 `json:"size_before"`
	SizeAfter  int64 `json:"size_after"`
}

// Prune removes what is past its retention.
func (c *Client) Prune(ctx context.Context, how Prune) (Pruned, error) {
	return call[Pruned](ctx, c, http.MethodPost, "/prune", how)
}

// Role is what a user may do. Each may do all that the one before may.
type Role string

// The roles.
const (
	// Viewer reads everything but the users.
	Viewer Role = "viewer"
	// Operator also controls runs, and corrects errors.
	Operator Role = "operator"
	// Admin also deploys, prunes and manages users.
	Admin Role = "admin"
)

// User is someone who may call the API.
type User struct {
	Name string `json:"name"`
	Role Role   `json:"role"`
	// Tokens holds the names of the user's tokens.
	Tokens []string `json:"tokens"`
}

// UserChange adds a user, or changes one. What is empty stays as it is.
type UserChange struct {
	Name     string `json:"name" pattern:"^[\\w.@-]{1,100}$"`
	Role     Role   `json:"role,omitempty" enum:"viewer,operator,admin"`
	Password string `json:"password,omitempty"`
}

// SetUser adds or changes a user. Users may change their own passwords.
func (c *Client) SetUser(ctx context.Context, change UserChange) (User, error) {
	return call[User](ctx, c, http.MethodPost, "/users", change)
}

// RemoveUser removes a user, with the user's tokens.
func (c *Client) RemoveUser(ctx context.Context, name string) error {
	return c.do(ctx, http.MethodDelete, "/users/"+url.PathEscape(name), nil)
}

// Users yields the users, by name.
func (c *Client) Users(ctx context.Context) iter.Seq2[User, error] {
	return list[User](ctx, c, "/users", struct{}{})
}

func tokenPath(user, name string) string {
	return "/users/" + url.PathEscape(user) + "/tokens/" + url.PathEscape(name)
}

// NewToken returns a token of a user, which replaces any of that name and cannot be read
// again. Users may manage their own tokens.
func (c *Client) NewToken(ctx context.Context, user, name string) (string, error) {
	return call[string](ctx, c, http.MethodPost, tokenPath(user, name), nil)
}

// RevokeToken ends a token.
func (c *Client) RevokeToken(ctx context.Context, user, name string) error {
	return c.do(ctx, http.MethodDelete, tokenPath(user, name), nil)
}
