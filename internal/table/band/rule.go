package band

import (
	"errors"
	"fmt"
)

// Rule is when one band applies: on its days, from From until just before To.
type Rule struct {
	Days     Days
	From, To Clock
	Line     int64
}

// ParseRule reads the cells of a row. With no times, it has the whole of its days.
func ParseRule(days, from, to string) (r Rule, err error) {
	r.To = Midnight
	if r.Days, err = ParseDays(days); err != nil {
		return r, err
	}
	if from == "" && to == "" {
		return r, nil
	}
	if from == "" || to == "" {
		return r, errors.New("the band has only one of its times; give both, or neither for the whole day")
	}
	if r.From, err = ParseClock(from); err != nil {
		return r, err
	}
	if r.To, err = ParseClock(to); err != nil {
		return r, err
	}
	r.From %= Midnight
	if r.To == 0 {
		r.To = Midnight
	}
	switch {
	case r.From == r.To:
		return r, fmt.Errorf("from %s to %[1]s may be no time or a whole day; for a whole day write 00:00 and 24:00", r.From)
	case r.Days == Other && r.To-r.From != Midnight:
		return r, errors.New("the band of Other has all times that are left; empty its times, or name its days")
	}
	return r, nil
}

func (r Rule) passesMidnight() bool { return r.To < r.From }
