package auth

import (
	"crypto/sha256"
	"fmt"
	"sync"
	"time"
)

const (
	// maxRemembered bounds each of a throttle's maps.
	maxRemembered = 10_000
	// forgetFailures is the quiet after which wrong guesses no longer count.
	forgetFailures = time.Hour
)

// limit is how many wrong guesses are free. Each further one doubles a wait, up to the longest.
type limit struct {
	free    int
	longest time.Duration
}

// A name's own wait is far shorter than an address's, so a stranger's guesses shut its user out for moments only.
var (
	forNameAtAddress = limit{5, time.Minute}
	forAddress       = limit{50, time.Minute}
	forName          = limit{20, 2 * time.Second}
)

// digest stands for text of any length.
type digest [sha256.Size]byte

func digestOf(parts ...string) digest { return sha256.Sum256(fmt.Appendf(nil, "%q", parts)) }

type tries struct {
	count int
	last  time.Time
}

// memory forgets its oldest entry when it is full.
type memory map[digest]tries

func (m memory) note(key digest, now time.Time) {
	if _, known := m[key]; !known && len(m) >= maxRemembered {
		var oldest digest
		earliest := now
		for other, t := range m {
			if !t.last.After(earliest) {
				oldest, earliest = other, t.last
			}
		}
		delete(m, oldest)
	}
	t := m[key]
	if now.Sub(t.last) > forgetFailures {
		t.count = 0
	}
	m[key] = tries{t.count + 1, now}
}

// throttle slows down the guessing of secrets.
type throttle struct {
	// mu is held while a guess is checked, so that none slips past another, and hashing takes one core at most.
	mu       sync.Mutex
	failures memory
	// familiar holds the addresses from which a name has got in. Others' guesses do not hold those up.
	familiar memory
}

func newThrottle() *throttle { return &throttle{failures: memory{}, familiar: memory{}} }

// try calls isRight unless the guess comes too soon, which is a [TooSoonError].
func (t *throttle) try(name, address string, isRight func() bool) (bool, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	own := digestOf("both", name, address)
	limits := map[digest]limit{own: forNameAtAddress}
	if _, familiar := t.familiar[own]; !familiar {
		limits[digestOf("address", address)] = forAddress
		limits[digestOf("name", name)] = forName
	}
	var wait time.Duration
	for key, l := range limits {
		if failed := t.failures[key]; failed.count >= l.free {
			pause := min(time.Second<<min(failed.count-l.free, 8), l.longest)
			wait = max(wait, time.Until(failed.last.Add(pause)))
		}
	}
	if wait > 0 {
		return false, TooSoonError{Seconds: int((wait + time.Second - 1) / time.Second)}
	}
	if isRight() {
		t.familiar.note(own, time.Now())
		return true, nil
	}
	for key := range limits {
		t.failures.note(key, time.Now())
	}
	return false, nil
}

// TooSoonError refuses a guess without checking it.
type TooSoonError struct{ Seconds int }

func (e TooSoonError) Error() string {
	return fmt.Sprintf("too many wrong credentials have been tried; try again in %d s", e.Seconds)
}
