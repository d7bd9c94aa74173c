package asn1

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// Range is the numbers from Min to Max. An end that is open, or not known, is that of an int64.
type Range struct{ Min, Max int64 }

// Ranges is one constraint, which allows the numbers in any of them.
type Ranges []Range

// Allows reports whether n is such a number.
func (r Ranges) Allows(n int64) bool {
	return slices.ContainsFunc(r, func(each Range) bool { return each.Min <= n && n <= each.Max })
}

// String formats r as a module does.
func (r Ranges) String() string {
	names := strings.NewReplacer(fmt.Sprint(int64(math.MinInt64)), "MIN", fmt.Sprint(int64(math.MaxInt64)), "MAX")
	texts := make([]string, len(r))
	for i, each := range r {
		texts[i] = fmt.Sprint(each.Min)
		if each.Max != each.Min {
			texts[i] += fmt.Sprint("..", each.Max)
		}
	}
	return "(" + names.Replace(strings.Join(texts, " | ")) + ")"
}

// Limits are the constraints on a type's size and on an INTEGER's value, all of which hold. They leave
// out one that is extensible or has any other form, so they never forbid what the module allows.
type Limits struct{ Sizes, Values []Ranges }

// constrained returns t with the limits that some constraints add.
func (s *Schema) constrained(t Type, constraints [][]token, sc *scope) *Type {
	for _, constraint := range constraints {
		constraint = unbracketed(constraint)
		if len(split(constraint, ",", "EXCEPT")) > 1 {
			continue
		}
		// An intersection binds more tightly than a union, so within one it limits nothing by itself.
		parts := [][]token{constraint}
		if len(split(constraint, "|", "UNION")) == 1 {
			parts = split(constraint, "^", "INTERSECTION")
		}
		for _, part := range parts {
			if sizes := s.sizes(part, sc); sizes != nil {
				t.Sizes = append(slices.Clip(t.Sizes), sizes)
			} else if values := s.ranges(part, t.Body, sc); values != nil && t.Kind == Integer {
				t.Values = append(slices.Clip(t.Values), values)
			}
		}
	}
	return &t
}

// sizes reads "SIZE (1..4) | SIZE (8)", or returns nil.
func (s *Schema) sizes(tokens []token, sc *scope) (all Ranges) {
	for _, part := range split(unbracketed(tokens), "|", "UNION") {
		part = unbracketed(part)
		if len(part) == 0 || part[0].text != "SIZE" {
			return nil
		}
		some := s.ranges(part[1:], new(Body), sc)
		if some == nil {
			return nil
		}
		all = append(all, some...)
	}
	return all
}

// ranges reads "1..4 | 8", or returns nil.
func (s *Schema) ranges(tokens []token, named *Body, sc *scope) (all Ranges) {
	for _, part := range split(unbracketed(tokens), "|", "UNION") {
		low, high := cutRange(unbracketed(part))
		least, lowKnown := s.bound(low, named, sc)
		most, highKnown := s.bound(high, named, sc)
		if !lowKnown || !highKnown {
			return nil
		}
		all = append(all, Range{least, most})
	}
	return all
}

// cutRange returns the two ends, which for a single value are the same.
func cutRange(tokens []token) (low, high []token) {
	for i := 1; i < len(tokens); i++ {
		if tokens[i-1].text == "." && tokens[i].text == "." {
			return tokens[:i-1], tokens[i+1:]
		}
	}
	return tokens, tokens
}

func (s *Schema) bound(tokens []token, named *Body, sc *scope) (n int64, known bool) {
	last := len(tokens) - 1
	switch {
	case last < 0:
		return 0, false
	case last > 0 && tokens[last].text == "<":
		n, known = s.bound(tokens[:last], named, sc)
		return n + 1, known && n < math.MaxInt64
	case last > 0 && tokens[0].text == "<":
		n, known = s.bound(tokens[1:], named, sc)
		return n - 1, known && n > math.MinInt64
	case last > 0:
		return s.integer(tokens, sc)
	case tokens[0].text == "MIN":
		return math.MinInt64, true
	case tokens[0].text == "MAX":
		return math.MaxInt64, true
	}
	if n, isNamed := named.numberOf(tokens[0].text); isNamed {
		return n, true
	}
	// A number beyond an int64, such as 18446744073709551615, is given as the nearest.
	n, known = s.integer(tokens, sc)
	return n, known || n == math.MaxInt64 || n == math.MinInt64
}

// split cuts tokens at the separators that are outside all brackets.
func split(tokens []token, separators ...string) (parts [][]token) {
	start := 0
	for i := 0; i < len(tokens); i += extentOf(tokens[i:]) {
		if slices.Contains(separators, tokens[i].text) {
			parts = append(parts, tokens[start:i])
			start = i + 1
		}
	}
	return append(parts, tokens[start:])
}

// extentOf counts the first token and, if that is a bracket, all that it encloses.
func extentOf(tokens []token) int {
	depth := 0
	for i, t := range tokens {
		switch t.text {
		case "(", "{":
			depth++
		case ")", "}":
			depth--
		}
		if depth <= 0 {
			return i + 1
		}
	}
	return len(tokens)
}

func unbracketed(tokens []token) []token {
	for range maxNesting {
		if len(tokens) < 2 || tokens[0].text != "(" || extentOf(tokens) < len(tokens) {
			break
		}
		tokens = tokens[1 : len(tokens)-1]
	}
	return tokens
}
