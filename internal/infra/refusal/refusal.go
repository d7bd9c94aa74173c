// Package refusal has the errors with which a use case turns a request down. It must not
// know how they reach the user, as an HTTP status or an exit code.
package refusal

import (
	"errors"
	"fmt"
)

// The kinds of refusal, for [errors.Is].
var (
	ErrInvalid         = errors.New("invalid")
	ErrNotFound        = errors.New("not found")
	ErrConflict        = errors.New("conflict")
	ErrTooLarge        = errors.New("too large")
	ErrForbidden       = errors.New("forbidden")
	ErrUnauthenticated = errors.New("unauthenticated")
)

// Error is a refusal. Its message is complete for the user, so callers pass it on unwrapped.
type Error struct {
	Kind    error
	Message string
}

func (e *Error) Error() string { return e.Message }
func (e *Error) Unwrap() error { return e.Kind }

// New returns a refusal of any kind.
func New(kind error, format string, args ...any) error {
	return &Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

// Invalid refuses a request that is wrong in itself.
func Invalid(format string, args ...any) error { return New(ErrInvalid, format, args...) }

// NotFound refuses a request that names something which does not exist.
func NotFound(format string, args ...any) error { return New(ErrNotFound, format, args...) }

// Conflict refuses a request that the present state does not allow.
func Conflict(format string, args ...any) error { return New(ErrConflict, format, args...) }

// Forbidden refuses a request that this caller may not make.
func Forbidden(format string, args ...any) error { return New(ErrForbidden, format, args...) }
