package pattern

import (
	"math"
	"regexp/syntax"
	"unicode"
	"unicode/utf8"
)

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
