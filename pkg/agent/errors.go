package agent

import "errors"

// What [errors.Is] finds in the results of [Outage] and [Fatal].
var (
	ErrOutage = errors.New("an outage")
	ErrFatal  = errors.New("a fatal error")
)

// Outage marks an error that may pass by itself, such as that of a server which cannot be reached.
// Services wait it out, and do the batch again. It returns nil for nil.
func Outage(err error) error { return mark(err, ErrOutage) }

// Fatal marks an error that no retry can fix, such as a wrong password. It ends even a
// run that watches. It returns nil for nil.
func Fatal(err error) error { return mark(err, ErrFatal) }

// marked is one error, not a join of two, which a report would list as two mistakes.
type marked struct{ cause, kind error }

func mark(cause, kind error) error {
	if cause == nil {
		return nil
	}
	return marked{cause, kind}
}

func (m marked) Error() string        { return m.cause.Error() }
func (m marked) Unwrap() error        { return m.cause }
func (m marked) Is(target error) bool { return target == m.kind }
