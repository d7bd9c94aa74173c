package scratch

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestOnlyTheFoldersOfDeadProcessesAreSwept(t *testing.T) {
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	inUse, remove, err := New()
	if err != nil {
		t.Fatal(err)
	}
	defer remove()
	left := filepath.Join(temp, prefix+"left")
	justMade := filepath.Join(temp, prefix+"new")
	foreign := filepath.Join(temp, "other")
	for _, dir := range []string{left, justMade, foreign} {
		err = errors.Join(err, os.Mkdir(dir, 0o700))
	}
	for _, dir := range []string{inUse, left, foreign} {
		err = errors.Join(err, os.Chtimes(dir, time.Time{}, time.Now().Add(-time.Hour)))
	}
	if err != nil {
		t.Fatal(err)
	}
	sweep()
	for dir, stays := range map[string]bool{inUse: true, left: false, justMade: true, foreign: true} {
		if _, err := os.Stat(dir); (err == nil) != stays {
			t.Errorf("%s: %v", dir, err)
		}
	}
}
