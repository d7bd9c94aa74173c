// Package pattern matches whole values against regular expressions, fast enough to
// check several cells of every record. It knows nothing of records.
package pattern

import (
	"math"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"sync/atomic"
	"unicode"
	"unicode/utf8"
)

// A state is where its row starts in the table, which has a column for each byte.
type state uint16

const rowSize = 256

// The states that every table has.
const (
	refused state = iota * rowSize
	unknown       // only package regexp can tell
	start
)

// Limits on the work of making a table.
const (
	maxStates       = 255
	maxInstructions = 200
)

// Pattern is a regular expression in which a dot matches any character. Goroutines may share it.
//
// Package regexp takes over 100 ns for a short cell, so a pattern is also made into a
// table that takes one step for each ASCII character.
type Pattern struct {
	general *regexp.Regexp
	first   state
	next    []state
	accepts [maxStates]bool
	// neverLast has the bytes in which no match ends. Most texts are refused by it alone.
	neverLast [rowSize]bool
	// longest is the most bytes of a match, and needed a sign that each has, or 0.
	longest int
	needed  byte
	// usual is the first text that has matched, since many a column always holds the same.
	usual atomic.Pointer[string]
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
	p := &Pattern{first: unknown, longest: longestMatch(parsed.Simplify()), needed: neededSign(parsed)}
	// An anchor or a word boundary depends on more than the present character.
	if len(program.Inst) <= maxInstructions && !slices.ContainsFunc(program.Inst, func(i syntax.Inst) bool { return i.Op == syntax.InstEmptyWidth }) {
		p.tabulate(program)
	}
	// An open \Q would quote the brackets too. Printing a pattern removes it, but takes milliseconds for a class such as \D.
	if strings.Contains(text, `\Q`) {
		text = parsed.String()
	}
	p.general, err = regexp.Compile(`^(?s:` + text + `)$`)
	return p, err
}

// Matches reports whether all of text matches.
func (p *Pattern) Matches(text string) bool {
	if len(text) > p.longest || text != "" && p.neverLast[text[len(text)-1]] || p.needed != 0 && strings.IndexByte(text, p.needed) < 0 {
		return false
	}
	usual := p.usual.Load()
	if usual != nil && text == *usual {
		return true
	}
	matches := p.run(text)
	if matches && usual == nil {
		p.usual.Store(new(strings.Clone(text)))
	}
	return matches
}

// Alike returns how many texts match or do not, as asked, before the first that differs.
func (p *Pattern) Alike(texts []string, match bool) int {
	for i, text := range texts {
		// Most texts that do not match show that at their very start or end.
		if !match && len(text) > 1 && (p.neverLast[text[len(text)-1]] || p.refusesStart(text[0], text[1])) {
			continue
		}
		if p.Matches(text) != match {
			return i
		}
	}
	return len(texts)
}

func (p *Pattern) refusesStart(first, second byte) bool {
	return p.next != nil && p.next[int(p.next[int(start)+int(first)])+int(second)] == refused
}

func (p *Pattern) run(text string) bool {
	next, at := p.next, p.first
	for i := 0; i < len(text) && at >= start; i++ {
		at = next[int(at)+int(text[i])]
	}
	if at == unknown {
		return p.general.MatchString(text)
	}
	return p.accepts[at/rowSize]
}

// tabulate makes a state of each set of instructions that can be live together.
// An instruction is a byte, since there are at most maxInstructions.
func (p *Pattern) tabulate(program *syntax.Prog) {
	sets := [][]byte{start / rowSize: follow(program, nil, uint32(program.Start))}
	states := map[string]state{"": refused}
	p.first, p.next = start, make([]state, start)
	copy(p.next[unknown:], slices.Repeat([]state{unknown}, rowSize))
	for row := int(start / rowSize); row < len(sets); row++ {
		p.accepts[row] = matches(program, sets[row])
		p.next = append(p.next, slices.Repeat([]state{unknown}, rowSize)...)
		for c := range utf8.RuneSelf {
			set := step(program, sets[row], rune(c))
			key := string(set)
			if _, known := states[key]; !known && len(sets) < maxStates {
				states[key], sets = state(len(sets)*rowSize), append(sets, set)
			}
			if to, known := states[key]; known {
				p.next[row*rowSize+c] = to
			}
		}
	}
	everywhere := make([]byte, len(program.Inst))
	for i := range everywhere {
		everywhere[i] = byte(i)
	}
	for c := range utf8.RuneSelf {
		p.neverLast[c] = !matches(program, step(program, everywhere, rune(c)))
	}
}

func matches(program *syntax.Prog, set []byte) bool {
	return slices.ContainsFunc(set, func(at byte) bool { return program.Inst[at].Op == syntax.InstMatch })
}

func step(program *syntax.Prog, from []byte, c rune) (to []byte) {
	for _, at := range from {
		if instruction := &program.Inst[at]; len(instruction.Rune) > 0 && instruction.MatchRune(c) {
			to = follow(program, to, instruction.Out)
		}
	}
	slices.Sort(to)
	return to
}

// follow adds an instruction to set, with all that it leads to without reading.
func follow(program *syntax.Prog, set []byte, at uint32) []byte {
	if slices.Contains(set, byte(at)) {
		return set
	}
	set = append(set, byte(at))
	switch instruction := &program.Inst[at]; instruction.Op {
	case syntax.InstAlt, syntax.InstAltMatch:
		return follow(program, follow(program, set, instruction.Out), instruction.Arg)
	case syntax.InstCapture, syntax.InstNop:
		return follow(program, set, instruction.Out)
	}
	return set
}

const unbounded = math.MaxInt32

// longestMatch returns at least as many bytes as any match of a simplified expression has.
func longestMatch(re *syntax.Regexp) (size int) {
	switch re.Op {
	case syntax.OpStar, syntax.OpPlus, syntax.OpRepeat:
		return unbounded
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return utf8.UTFMax
	case syntax.OpCharClass:
		if len(re.Rune) > 0 && re.Rune[len(re.Rune)-1] >= utf8.RuneSelf {
			return utf8.UTFMax
		}
		return 1
	case syntax.OpLiteral:
		if re.Flags&syntax.FoldCase != 0 {
			return utf8.UTFMax * len(re.Rune)
		}
		return len(string(re.Rune))
	}
	for _, part := range re.Sub {
		if re.Op == syntax.OpConcat {
			size = min(size+longestMatch(part), unbounded)
		} else {
			size = max(size, longestMatch(part))
		}
	}
	return size
}

// neededSign returns an ASCII sign that every match has, or 0 if none is evident.
func neededSign(re *syntax.Regexp) byte {
	if re.Op != syntax.OpConcat {
		return 0
	}
	for _, part := range re.Sub {
		if part.Op == syntax.OpLiteral && part.Rune[0] < utf8.RuneSelf && unicode.In(part.Rune[0], unicode.Punct, unicode.Symbol) {
			return byte(part.Rune[0])
		}
	}
	return 0
}
