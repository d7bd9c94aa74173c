package engine

import (
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"
)

func TestRefusalsBeyondMemoryAreFoundAgain(t *testing.T) {
	const messages = 10 * refusalsInMemory
	reasonOf := func(number int) string { return strings.Repeat("x", number%7) }
	isRefused := func(number int) bool { return number%3 != 0 && number < messages }
	var r refusals
	defer r.close()
	for _, number := range rand.Perm(messages) {
		if isRefused(number) {
			r.add(int64(number), reasonOf(number))
		}
	}
	if len(r.first) > refusalsInMemory {
		t.Errorf("%d are in memory", len(r.first))
	}
	for number := range messages + 10 {
		reason, refused, err := r.find(int64(number))
		if err != nil || refused != isRefused(number) || refused && reason != reasonOf(number) {
			t.Fatalf("message %d: got %q, %v, %v", number, reason, refused, err)
		}
	}
}

func TestARefusalThatCannotBeKeptFailsTheSending(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "missing"))
	var r refusals
	defer r.close()
	for number := range int64(refusalsInMemory + 1) {
		r.add(number, "no")
	}
	if _, _, err := r.find(0); err == nil {
		t.Error("a refused message would have passed for delivered")
	}
}
