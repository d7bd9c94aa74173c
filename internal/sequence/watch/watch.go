// Package watch is what an agent says of the gaps that it wants found. The agent knows what its files and
// records mean, and package gaps keeps the account. Neither imports the other.
package watch

import (
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/sequence"
)

// Agent is one whose input may have gaps.
type Agent interface {
	// Numbering returns nil if its input has no numbers.
	Numbering() Numbering
	Timetables() []Timetable
}

// Numbering finds the numbers in committed batches.
type Numbering interface {
	// Meaning changes with the settings by which numbers are found. They are then counted anew.
	Meaning() string
	Counter() sequence.Counter
	// Sightings returns those of any batch of the workflow. A doubt tells what had to be guessed or left out.
	Sightings(a *batch.Audit) (_ []sequence.Sighting, doubt Doubt)
	// Label names the files or records of a sender from one number to another. The day may be 0.
	Label(sender string, day, from, to int64, digits int) string
	// Strangers returns what to say when no sender comes twice. It may be "".
	Strangers() string
}

// Doubt is something that an operator should know of the numbers. Only the first of each Kind is told.
type Doubt struct{ Kind, Message string }

// Timetable says by when files are due.
type Timetable interface {
	// Meaning changes with its settings. Its deadlines then begin anew.
	Meaning() string
	// Next returns the deadline after a time.
	Next(after time.Time) time.Time
	// File returns the name of the expected file that a batch has begun, or "".
	File(a *batch.Audit) string
	// Day returns the start of the day in a file's name. It is zero if that does not tell the file's deadline.
	Day(file string) time.Time
	// Label names the file of a deadline.
	Label(deadline time.Time) string
}
