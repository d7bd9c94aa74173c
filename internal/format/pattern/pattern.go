// Package pattern matches whole values against regular expressions, fast enough to
// check several cells of every record. It knows nothing of records.
package pattern

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// The states with which every automaton starts.
const (
	refused uint8 = iota
	unknown       // only package regexp can tell
	start
)

const (
	maxStates       = 256
	maxInstructions = 200
)

// Pattern is a regular expression in which a dot matches any character. Goroutines may share it.
//
// Package regexp takes over 100 ns for a short cell, so a pattern is also made into a
// table that takes one step for each ASCII character.
type Pattern struct {
	text    string
	general *regexp.Regexp
	states  []state
	first   uint8
}

type state struct {
	next    [256]uint8
	accepts bool
}

// Compile reads a regular expression in Go's syntax.
func Compile(text string) (*Pattern, error) {
	parsed, err := syntax.Parse(text, syntax.Perl|syntax.DotNL)
	if err != nil {
		return nil, err
	}
	program, err := syntax.Compile(parsed.Simplify())
	if err != nil {
		return nil, err
	}
	p := &Pattern{text: text, first: unknown}
	// An anchor or a word boundary depends on more than the present character.
	if len(program.Inst) <= maxInstructions && !slices.ContainsFunc(program.Inst, func(i syntax.Inst) bool { return i.Op == syntax.InstEmptyWidth }) {
		p.states, p.first = tabulate(program), start
	}
	p.general, err = regexp.Compile(`^(?:` + parsed.String() + `)$`)
	return p, err
}

func (p *Pattern) String() string { return p.text }

// Matches reports whether all of text matches.
func (p *Pattern) Matches(text string) bool {
	states, at := p.states, p.first
	for i := 0; i < len(text) && at >= start; i++ {
		at = states[at].next[text[i]]
	}
	if at == unknown {
		return p.general.MatchString(text)
	}
	return states[at].accepts
}

// tabulate makes a state of each set of instructions that can be live together.
func tabulate(program *syntax.Prog) []state {
	sets := [][]uint32{refused: nil, unknown: nil, start: follow(program, nil, uint32(program.Start))}
	numbers := map[string]uint8{fmt.Sprint(sets[refused]): refused}
	states := make([]state, start)
	for at := int(start); at < len(sets); at++ {
		s := state{accepts: slices.ContainsFunc(sets[at], func(i uint32) bool { return program.Inst[i].Op == syntax.InstMatch })}
		for c := range s.next {
			s.next[c] = unknown
			if c >= utf8.RuneSelf {
				continue
			}
			set := step(program, sets[at], rune(c))
			key := fmt.Sprint(set)
			if number, known := numbers[key]; known {
				s.next[c] = number
			} else if len(sets) < maxStates {
				s.next[c], numbers[key], sets = uint8(len(sets)), uint8(len(sets)), append(sets, set)
			}
		}
		states = append(states, s)
	}
	return states
}

func step(program *syntax.Prog, from []uint32, c rune) (to []uint32) {
	for _, at := range from {
		if instruction := &program.Inst[at]; len(instruction.Rune) > 0 && instruction.MatchRune(c) {
			to = follow(program, to, instruction.Out)
		}
	}
	slices.Sort(to)
	return to
}

// follow adds an instruction to set, with all that it leads to without reading.
func follow(program *syntax.Prog, set []uint32, at uint32) []uint32 {
	if slices.Contains(set, at) {
		return set
	}
	set = append(set, at)
	switch instruction := &program.Inst[at]; instruction.Op {
	case syntax.InstAlt, syntax.InstAltMatch:
		return follow(program, follow(program, set, instruction.Out), instruction.Arg)
	case syntax.InstCapture, syntax.InstNop:
		return follow(program, set, instruction.Out)
	}
	return set
}
