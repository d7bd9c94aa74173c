package auth

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"
)

func right() bool { return true }

func wrong() bool { return false }

// guessFor has each address guess every tenth of a second, and returns how many guesses were checked.
func guessFor(t *throttle, length time.Duration, name, address func(i int) string, meanwhile func()) (checked int) {
	for i := range int(length / (100 * time.Millisecond)) {
		if _, err := t.try(name(i), address(i), wrong); err == nil {
			checked++
		}
		meanwhile()
		time.Sleep(100 * time.Millisecond)
	}
	return checked
}

func one(int) string { return "ada" }

func many(i int) string { return fmt.Sprint(i) }

func TestGuessesAreSlowedDownHoweverTheyAreSpread(t *testing.T) {
	for what, c := range map[string]struct {
		name, address func(int) string
		most          int
	}{
		"one name from one address":    {one, one, 20},
		"many names from one address":  {many, one, 65},
		"one name from many addresses": {one, many, 320},
	} {
		synctest.Test(t, func(t *testing.T) {
			if checked := guessFor(newThrottle(), 10*time.Minute, c.name, c.address, func() {}); checked > c.most || checked < c.most-5 {
				t.Errorf("%s: %d guesses were checked in ten minutes", what, checked)
			}
		})
	}
}

func TestAStrangerDoesNotLockAUserOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		guesses := newThrottle()
		_, _ = guesses.try("ada", "home", right)
		guessFor(guesses, time.Minute, one, many, func() {
			if in, err := guesses.try("ada", "home", right); !in {
				t.Fatalf("from a familiar address: %v", err)
			}
		})
		tries, refused := 0, 0
		guessFor(guesses, 10*time.Minute, one, one, func() {
			tries++
			if in, _ := guesses.try("ada", fmt.Sprint("hotel ", tries), right); !in {
				refused++
			}
		})
		if refused > tries/10 {
			t.Errorf("%d of %d tries from new addresses were refused", refused, tries)
		}
		time.Sleep(forNameAtAddress.longest)
		if in, err := guesses.try("ada", "ada", right); !in {
			t.Errorf("from the stranger's own address, after its wait: %v", err)
		}
	})
}

func TestWrongGuessesAreForgottenAndTakeBoundedMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		guesses := newThrottle()
		guessFor(guesses, time.Minute, one, one, func() {})
		time.Sleep(2 * forgetFailures)
		if checked := guessFor(guesses, time.Second/2, one, one, func() {}); checked != forNameAtAddress.free {
			t.Errorf("%d guesses were free after a long quiet", checked)
		}
		guessFor(guesses, 6*time.Minute, many, many, func() {})
		if len(guesses.failures) != maxRemembered {
			t.Errorf("%d are remembered", len(guesses.failures))
		}
	})
}
