// Package simulation drives the weir program with an operator's random actions, and holds
// what billing receives to a model. The model knows the calls that were written and the
// decks that were in force. It knows nothing of how weir works, and does no I/O.
//
//	go test -C e2e ./simulation                         # a few fixed seeds
//	go test -C e2e ./simulation -seeds 1000 -timeout 0  # seeds 1 to 1000
//	go test -C e2e ./simulation -seed 17 -v -artifacts  # one seed, keeping its folder
//	go test -C e2e ./simulation -weir /tmp/weir-old     # another program
//
// A seed fixes every choice, but not the instant at which a kill or a sweep strikes.
package simulation

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// A deck has the price of a second for each prefix.
type deck map[string]int

// charge is the price by the longest prefix, if the deck has one for the callee.
func (d deck) charge(callee string, seconds int) (int, bool) {
	for n := len(callee); n > 0; n-- {
		if rate, found := d[callee[:n]]; found {
			return rate * seconds, true
		}
	}
	return 0, false
}

// A call is one record.
type call struct {
	id      string
	callee  string
	seconds int

	// shortened holds the seconds that the call had in closed files that ended inside it.
	// No reader can know that these are not whole.
	shortened []int
	// part is the row that billing has with such seconds.
	part string
	// billed says that billing has the whole call.
	billed bool
}

// A model knows what billing may receive, and what it has.
type model struct {
	calls map[string]*call
	// decks are those in force for the work that may still be unpublished.
	decks []deck
	rows  map[string]int
}

func newModel() *model {
	return &model{calls: map[string]*call{}, rows: map[string]int{}}
}

func (m *model) newCall(callee string, seconds int) *call {
	c := &call{id: fmt.Sprintf("c%05d", len(m.calls)+1), callee: callee, seconds: seconds}
	m.calls[c.id] = c
	return c
}

// begin notes the deck in force for a run or a replay. What that commits may be published by a later one.
func (m *model) begin(inForce deck) {
	m.decks = append(m.decks, maps.Clone(inForce))
}

// finish notes that a run has ended well, so that no earlier deck can be right from now on.
func (m *model) finish() {
	m.decks = nil
}

// receive takes all the rows that billing has ever had, and checks those that are new.
func (m *model) receive(rows []string) error {
	counts := map[string]int{}
	for _, row := range rows {
		counts[row]++
		if counts[row] <= m.rows[row] {
			continue
		}
		if err := m.bill(row); err != nil {
			return err
		}
	}
	for row, before := range m.rows {
		if counts[row] < before {
			return fmt.Errorf("withdrawn: %s was delivered, and is gone", row)
		}
	}
	m.rows = counts
	return nil
}

func (m *model) bill(row string) error {
	cells := strings.Split(row, ",")
	c := m.calls[cells[0]]
	if c == nil || len(cells) != 4 || cells[1] != c.callee {
		return fmt.Errorf("invented: %q was never written", row)
	}
	seconds, _ := strconv.Atoi(cells[2]) // 0 is the length of no call
	switch {
	case c.billed:
		return fmt.Errorf("doubled: %s was billed before", row)
	case c.part != "":
		return fmt.Errorf("doubled: %s was billed before, as %s", row, c.part)
	case seconds == c.seconds:
		c.billed = true
	case slices.Contains(c.shortened, seconds):
		c.part = row
	default:
		return fmt.Errorf("cut: %s lasted %d seconds", row, c.seconds)
	}
	for _, d := range m.decks {
		if charge, found := d.charge(c.callee, seconds); found && strconv.Itoa(charge) == cells[3] {
			return nil
		}
	}
	return fmt.Errorf("mispriced: %s, by the decks %v", row, m.decks)
}

// takeOut removes the part of a call from billing, as weir asks when it finds the rest.
func (m *model) takeOut(id string) error {
	c := m.calls[id]
	if c == nil || c.part == "" {
		return fmt.Errorf("misled: billing has no part of %q to correct", id)
	}
	c.part = ""
	return nil
}

// account fails if a call is neither billed whole nor excused.
func (m *model) account(excused func(*call) bool) error {
	var lost []string
	for _, id := range slices.Sorted(maps.Keys(m.calls)) {
		if c := m.calls[id]; !c.billed && !excused(c) {
			lost = append(lost, id)
		}
	}
	if len(lost) > 0 {
		return fmt.Errorf("lost: %d calls from %s to %s are neither billed whole nor visibly open", len(lost), lost[0], lost[len(lost)-1])
	}
	return nil
}
