package ber

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/internal/format"
)

// fault is what is wrong with one value of a record.
type fault struct {
	cause error
	// path leads to the value, innermost name first.
	path []string
	// In reading, found starts with the element at fault, which is at bytes into the record.
	found string
	at    int
}

func (f *fault) Error() string {
	if len(f.path) == 0 {
		return f.cause.Error()
	}
	path := slices.Clone(f.path)
	slices.Reverse(path)
	return strings.Join(path, ".") + ": " + f.cause.Error()
}

func (e element) faultf(message string, args ...any) error {
	return &fault{cause: fmt.Errorf(message, args...), found: e.whole}
}

// place makes err, which arose at the start of rest, count from the start of e. rest is
// what was left of the contents of e.
func (e element) place(rest string, err error) error {
	f, isFault := errors.AsType[*fault](err)
	if !isFault {
		f = &fault{cause: err, found: rest}
	}
	f.at += e.contentsEnd() - len(rest)
	return f
}

// within adds to the path of err the name of the field or item that it came from.
func within(name string, err error) error {
	f, isFault := errors.AsType[*fault](err)
	if !isFault {
		f = &fault{cause: err}
	}
	f.path = append(f.path, name)
	return f
}

// describe formats a fault in reading, for a record that starts at offset.
func describe(err error, offset int64) string {
	if f, isFault := errors.AsType[*fault](err); isFault {
		return fmt.Sprintf("%v; found %s at offset %d", f, format.QuoteBytes(f.found), offset+int64(f.at))
	}
	return err.Error()
}
