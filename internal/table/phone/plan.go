// Package phone knows how telephone numbers are dialled and written in each country. It
// never asks whether a number is in use, and knows nothing of scripts or tables.
package phone

import (
	_ "embed"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// planTable is an extract of libphonenumber's data. Linking that library would cost every
// start of weir some 20 ms, whether or not it meets a number.
//
//go:generate go test -run TestThePlansAreThoseOfLibphonenumber -update
//go:embed plans.tsv
var planTable string

// Plan is the numbering plan under one country code.
type Plan struct {
	code string
	// exit comes before a country code, and trunk before a national number. Either may be empty.
	exit  prefix
	trunk prefix
	// usualTrunk is the trunk prefix without any carrier's code.
	usualTrunk string
	// rewrite is what the start of a national number becomes, if trunk's last group has matched.
	rewrite string
	// lengths has a bit for each length that a national number can have.
	lengths uint32
	// fewestBare is the fewest digits of a national number that is dialled with no prefix, or 0 if none is.
	fewestBare int
	// shaped matches the national numbers that the plan has room for, and assigned those of ranges that were given out.
	shaped   func() *regexp.Regexp
	assigned func() *regexp.Regexp
}

// plans is indexed by country code.
var plans = sync.OnceValue(func() *[1000]*Plan {
	var all [1000]*Plan
	for line := range strings.Lines(planTable) {
		if !strings.HasPrefix(line, "#") {
			plan := parsePlan(strings.TrimSuffix(line, "\n"))
			code, _ := strconv.Atoi(plan.code) // a test holds the table to its source
			all[code] = plan
		}
	}
	return &all
})

func parsePlan(line string) *Plan {
	cells := strings.Split(line, "\t")
	plan := &Plan{
		code:       cells[0],
		exit:       newPrefix(cells[2]),
		usualTrunk: cells[3],
		trunk:      newPrefix(cells[4]),
		rewrite:    cells[5],
		shaped:     lazyPattern("^(?:", cells[7], ")$"),
		assigned:   lazyPattern("^(?:", cells[8], ")$"),
	}
	plan.fewestBare, _ = strconv.Atoi(cells[6]) // as for the code
	for length := range strings.FieldsSeq(cells[1]) {
		n, _ := strconv.Atoi(length) // as for the code
		plan.lengths |= 1 << n
	}
	return plan
}

func lazyPattern(before, pattern, after string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(before + pattern + after) })
}

// PlanOf returns the plan of a country code such as 44 or +44.
func PlanOf(country string) (*Plan, error) {
	plan, rest := split(strings.TrimPrefix(country, "+"))
	if plan == nil || rest != "" {
		return nil, fmt.Errorf(`%.80q is not a country's calling code, such as "44" or "1"`, country)
	}
	return plan, nil
}

// split parts a number into its country's plan and the national number. The plan is nil if
// it starts with no country code.
func split(number string) (*Plan, string) {
	all := plans()
	code := 0
	for i := range min(len(number), 3) {
		if !isDigit(number[i]) || number[0] == '0' {
			break
		}
		code = 10*code + int(number[i]-'0')
		if plan := all[code]; plan != nil {
			return plan, number[i+1:]
		}
	}
	return nil, number
}

func (p *Plan) hasLengthOf(national string) bool { return p.lengths>>len(national)&1 == 1 }

// prefix is the ways in which something can be dialled before a number. Most are plain
// digits, which need no regular expression.
type prefix struct {
	plain   []string
	pattern func() *regexp.Regexp
}

func newPrefix(pattern string) prefix {
	if strings.Trim(pattern, "0123456789|") != "" {
		return prefix{pattern: lazyPattern("^(?:", pattern, ")")}
	}
	return prefix{plain: strings.FieldsFunc(pattern, func(c rune) bool { return c == '|' })}
}

// cut returns a number without the prefix. If the pattern's last group has matched, a
// rewrite that is not empty takes the prefix's place.
func (p *prefix) cut(number, rewrite string) (rest string, found bool) {
	for _, digits := range p.plain {
		if rest, found := strings.CutPrefix(number, digits); found {
			return rest, true
		}
	}
	if p.pattern == nil {
		return number, false
	}
	match := p.pattern().FindStringSubmatchIndex(number)
	if match == nil || match[1] == 0 {
		return number, false
	}
	rest = number[match[1]:]
	if rewrite != "" && match[len(match)-1] >= 0 {
		return string(p.pattern().ExpandString(nil, rewrite, number, match)) + rest, true
	}
	return rest, true
}
