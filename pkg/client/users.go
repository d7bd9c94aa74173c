package client

import (
	"context"
	"iter"
	"net/http"
	"net/url"
)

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
