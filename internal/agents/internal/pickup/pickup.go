// Package pickup holds the rules that the collectors of local and of remote files share,
// so that a setting means the same in both, and both know a file by its content.
package pickup

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/internal/record/compression"
	"github.com/weir/weir/pkg/agent"
)

// DefaultSettle is how long a file must be still to count as complete.
const DefaultSettle = 2 * time.Second

// DoubtfulSettle takes its place for a last record with no line end, where nobody can tell
// whether the writer has finished.
const DoubtfulSettle = 5 * time.Minute

// archiveAge is how much older than all that has been collected a rotated file must be to be nobody's business.
const archiveAge = 7 * 24 * time.Hour

// Rules is what a collector's settings say, as far as they can be checked alike.
type Rules struct {
	Match, After string
	// BadMarker means that the marker cannot be the end of a name.
	BadMarker bool
	// HasMoveTo means that move_to is set, and MovesInPlace that it is dir.
	HasMoveTo, MovesInPlace bool
	// KnowsComplete means that marker, renamed_when_complete or settle is set.
	KnowsComplete bool
}

// Leaves reports whether a file stays where it is, with this setting of after.
func Leaves(after string) bool { return after != "move" && after != "delete" }

// Check returns all the mistakes.
func (r Rules) Check() error {
	var mistakes []error
	refuse := func(wrong bool, setting, message string) {
		if wrong {
			mistakes = append(mistakes, agent.Mistakef(setting, "%s", message))
		}
	}
	_, badPattern := path.Match(r.Match, "")
	refuse(badPattern != nil || strings.Contains(r.Match, "/"), "match", "match must be a pattern for names in one folder, such as *.csv")
	refuse(r.BadMarker, "marker", "marker must be an ending, such as .done")
	refuse(r.After == "move" && !r.HasMoveTo, "after", "after: move needs move_to, the folder to move files to")
	refuse(r.After != "move" && r.HasMoveTo, "move_to", "move_to has no effect without after: move")
	refuse(r.HasMoveTo && r.MovesInPlace, "move_to", "move_to must be another folder than dir")
	refuse(!Leaves(r.After) && !r.KnowsComplete, "after",
		"a file that is still being uploaded must not be taken away; say how to tell, with marker: .done, renamed_when_complete: true or settle: 30s")
	return errors.Join(mistakes...)
}

// Matches reports whether a file's name fits a pattern that Check has passed, with or without the ending of its compression.
func Matches(pattern, name string) bool {
	if strings.HasPrefix(name, "~$") && strings.HasSuffix(name, ".xlsx") { // Excel's lock on a workbook that is open
		return false
	}
	return slices.ContainsFunc([]string{"", ".gz", ".zst"}, func(ending string) bool {
		matched, _ := path.Match(pattern, strings.TrimSuffix(name, ending))
		return matched
	})
}

// rotated matches the endings that logrotate gives: Master.csv.1, Master.csv-20260326.gz.
var rotated = regexp.MustCompile(`[.-]\d[\d-]*(\.gz|\.zst)?$`)

// IsRotated reports whether a name is one that matched, before its file was rotated away.
func IsRotated(pattern, name string) bool {
	return rotated.MatchString(name) && Matches(pattern, rotated.ReplaceAllString(name, ""))
}

// IsArchive reports whether a file was last written long before a collector began.
func IsArchive(modified, began time.Time) bool { return began.Sub(modified) > archiveAge }

// Missed returns a rotated file that is not collected, since it may be from before the collector began.
func Missed(name string, print Fingerprint, pattern string) agent.Unread {
	return agent.Unread{
		ID: fmt.Sprint("rotated ", print.Start), Name: name,
		Reason: "was rotated away before it was collected; give it a name that matches " + pattern,
	}
}

// LostTail returns a file that has gone while a part of it was still waiting.
func LostTail(mark agent.Mark) agent.Unread {
	return agent.Unread{
		ID: "tail " + mark.Key, Name: mark.Name,
		Reason: fmt.Sprintf("is gone, but was collected only up to byte %d; bring it back", mark.Position.Offset),
	}
}

// MoveAs tries name, then name.2 and so on, for as long as move returns [fs.ErrExist].
func MoveAs(name string, move func(name string) error) error {
	err := move(name)
	for n := 2; errors.Is(err, fs.ErrExist); n++ {
		err = move(fmt.Sprintf("%s.%d", name, n))
	}
	return err
}

// Within returns the path from dir to a folder below it, or "".
func Within(dir, folder string) string {
	if relative, err := filepath.Rel(dir, folder); err == nil && filepath.IsLocal(relative) && relative != "." {
		return relative
	}
	return ""
}

// MovedTo returns where the files of a folder go, which is as far below moveTo as the folder is below dir.
func MovedTo(moveTo, dir, folder string) string { return path.Join(moveTo, Within(dir, folder)) }

// ReadCloser reads from what wraps a file, and closes the file.
type ReadCloser struct {
	io.Reader
	io.Closer
}

// ReadNote decodes what a collector has stored as [agent.Source.Note].
func ReadNote[N any](stored []byte) (note N, _ error) {
	if err := json.Unmarshal(stored, &note); err != nil {
		return note, fmt.Errorf("the stored note on a file is damaged: %w", err)
	}
	return note, nil
}

// ChooseDisposer takes the files of an archive, all of which have committed. It returns the one that
// was claimed last, whose disposal takes the archive away, and the identities of all as its twins.
func ChooseDisposer[F any](files []F, claimed func(F) time.Time, identity func(F) string) (disposer F, twins []string) {
	for _, f := range files {
		twins = append(twins, identity(f))
	}
	return slices.MaxFunc(files, func(a, b F) int { return claimed(a).Compare(claimed(b)) }), twins
}

// Wrapping is how the content of a file is got at.
type Wrapping struct {
	// Size is that of the whole file.
	Size        int64
	Compression string
	Part        *compression.Part
}

// Overrides reports whether a file that has committed with the wrapping w, and seems to have another now,
// may only have been touched. If it starts the same, it is unwrapped as before, so that its content stays known.
func (w Wrapping) Overrides(now Wrapping) bool {
	return w.Part == nil && now.Size == w.Size && (now.Part != nil || now.Compression != w.Compression)
}
