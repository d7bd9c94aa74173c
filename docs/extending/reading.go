package main

import (
	"strings"
	"time"
)

// Reading is what one meter has counted in an hour.
type Reading struct {
	At    time.Time
	Wh    int64
	meter string
}

func (r Reading) Meter() string       { return r.meter }
func (r *Reading) SetMeter(id string) { r.meter = strings.ToUpper(id) }

// Peak has no setter, so it is read-only, and follows At.
func (r Reading) Peak() bool { return r.At.Hour() >= 17 && r.At.Hour() < 20 }

func isTestMeter(id string) bool { return strings.HasPrefix(id, "T") }
