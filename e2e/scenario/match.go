package scenario

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const matchWorkflow = `name: check
vars: { in: in, out: out }
types:
  Ours: { id: int, callee: string, start: time, seconds: int }
  Theirs: { id: int, callee: int, start: time, seconds: int }
agents:
  - { name: switch, disk: { dir: "${in}", match: "0-*.csv", renamed_when_complete: true } }
  - { name: ours, decode: { format: csv, type: Ours } }
  - { name: supplier, disk: { dir: "${in}", match: "1-*.csv", renamed_when_complete: true } }
  - { name: theirs, decode: { format: csv, type: Theirs } }
  - match: { left: ours, right: theirs, key: [callee], time: start, within: 5s, wait: 45d, compare: { seconds: 1 } }
    partitions: %d
    routes: { same: agreed, different: disputed, only_left: disputed, only_right: disputed }
  - { name: agreed, encode: csv }
  - { name: same, write: "${out}/same" }
  - { name: disputed, encode: csv }
  - { name: other, write: "${out}/other" }
`

// MatchFiles is how many a [MatchCase] has.
const MatchFiles = 8

// MatchCase is a workflow with a match, and random calls for its two sides.
type MatchCase struct {
	partitions int
	calls      [2][]sideCall
}

// sideCall starts at a number of seconds.
type sideCall struct{ id, callee, start, seconds, file int }

func (c sideCall) String() string {
	return fmt.Sprintf("%d,%d,%s,%d", c.id, c.callee, firstHour.Add(time.Duration(c.start)*time.Second).Format(time.RFC3339), c.seconds)
}

// NewMatchCase returns the case of a seed. Many calls are as near to two others, but no two of a side and a callee start together.
func NewMatchCase(seed uint64) *MatchCase {
	random := rand.New(rand.NewPCG(seed, 23))
	c := &MatchCase{partitions: 1 + int(seed%3)}
	const callees, span = 30, 100
	for side := range c.calls {
		for id, slot := range random.Perm(callees * span)[:600] {
			file := 2*random.IntN(MatchFiles/2) + side
			c.calls[side] = append(c.calls[side], sideCall{id, slot % callees, slot / callees, random.IntN(4), file})
		}
	}
	return c
}

// Write puts the workflow into a folder.
func (c *MatchCase) Write(dir string) error {
	return os.WriteFile(filepath.Join(dir, "workflow.yaml"), fmt.Appendf(nil, matchWorkflow, c.partitions), 0o666)
}

// Feed puts one of the files into a folder.
func (c *MatchCase) Feed(dir string, file int) error {
	content := []byte("id,callee,start,seconds\n")
	for _, call := range c.calls[file%2] {
		if call.file == file {
			content = fmt.Appendln(content, call)
		}
	}
	return errors.Join(os.MkdirAll(dir, 0o777), os.WriteFile(filepath.Join(dir, fmt.Sprintf("%d-%d.csv", file%2, file)), content, 0o666))
}

// Check compares the output with that of trying every pair, the nearest and then the earliest first.
func (c *MatchCase) Check(out string) error {
	distance := func(a, b int) int { return max(a-b, b-a) }
	var pairs [][2]sideCall
	for _, a := range c.calls[0] {
		for _, b := range c.calls[1] {
			if a.callee == b.callee && distance(a.start, b.start) <= 5 {
				pairs = append(pairs, [2]sideCall{a, b})
			}
		}
	}
	rank := func(p [2]sideCall) []int { return []int{distance(p[0].start, p[1].start), min(p[0].start, p[1].start)} }
	slices.SortFunc(pairs, func(a, b [2]sideCall) int { return slices.Compare(rank(a), rank(b)) })
	var same, other []string
	paired := map[sideCall]bool{}
	for _, p := range pairs {
		if paired[p[0]] || paired[p[1]] {
			continue
		}
		paired[p[0]], paired[p[1]] = true, true
		if row := fmt.Sprintf("%s,%s\n", p[0], p[1]); distance(p[0].seconds, p[1].seconds) <= 1 {
			same = append(same, row)
		} else {
			other = append(other, row)
		}
	}
	for _, call := range slices.Concat(c.calls[:]...) {
		if !paired[call] {
			cells := []string{",,,", ",,,"}
			cells[call.file%2] = call.String()
			other = append(other, strings.Join(cells, ",")+"\n")
		}
	}
	slices.Sort(same)
	slices.Sort(other)
	return errors.Join(CheckRows(filepath.Join(out, "same"), same), CheckRows(filepath.Join(out, "other"), other))
}
