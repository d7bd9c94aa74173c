package phone

import "strings"

// fewestOfLostTrunk is the fewest digits that may have lost their trunk prefix. Less may be a local number.
const fewestOfLostTrunk = 9

// E164 returns a number that was dialled under this plan with its country code, and in digits
// alone. One that it cannot place, such as an extension, only loses its punctuation. Text that
// is no number stays as it is.
func (p *Plan) E164(dialled string) string {
	digits, plus, isNumber := digitsOf(dialled)
	if !isNumber {
		return dialled
	}
	if plus {
		return withoutStrayTrunk(digits)
	}
	if abroad, found := p.cutExit(digits); found {
		return withoutStrayTrunk(abroad)
	}
	if digits[0] == '0' {
		return p.code + p.afterZero(digits)
	}
	if national, found := p.trunk.cut(digits, p.rewrite); found && p.isLikelier(national, digits) {
		return p.code + national
	}
	if p.isBareNational(digits) {
		return p.code + digits
	}
	return digits
}

// cutExit also takes 00 where the country has another prefix, since switches write that everywhere.
func (p *Plan) cutExit(digits string) (abroad string, found bool) {
	own, hasOwn := p.exit.cut(digits, "")
	common, hasCommon := strings.CutPrefix(digits, "00")
	switch {
	case hasOwn && (own == common || isPossible(withoutStrayTrunk(own))):
		return own, true
	case hasCommon && (!hasOwn || isPossible(common)):
		return common, true
	}
	return own, hasOwn && digits[0] == '0'
}

// withoutStrayTrunk fixes a number such as +44 (0)20 7946 0555.
func withoutStrayTrunk(number string) string {
	plan, national := split(number)
	if plan == nil || plan.usualTrunk == "" {
		return number
	}
	rest, found := strings.CutPrefix(national, plan.usualTrunk)
	if !found || !plan.hasLengthOf(rest) {
		return number
	}
	// A national number can start with a trunk prefix such as Russia's 8, but not with a 0.
	if national[0] != '0' && plan.hasLengthOf(national) {
		return number
	}
	return plan.code + rest
}

// afterZero returns the national number in digits that start with 0. Where that is no trunk prefix,
// it is a part of the number, as in Italy, or else asks a PBX for an outside line.
func (p *Plan) afterZero(digits string) string {
	if national, found := p.trunk.cut(digits, p.rewrite); found {
		return national
	}
	if p.hasLengthOf(digits[1:]) && !p.shaped().MatchString(digits) {
		return digits[1:]
	}
	return digits
}

// isBareNational tells a national number with no prefix from an international one with no plus sign.
func (p *Plan) isBareNational(digits string) bool {
	if !p.hasLengthOf(digits) {
		return false
	}
	if p.fewestBare > 0 {
		return len(digits) >= p.fewestBare && p.isLikelier(digits, digits)
	}
	// Nobody dials so, but a spreadsheet drops the 0.
	return len(digits) >= fewestOfLostTrunk && fitAbroad(digits) < shaped && p.fit(digits) == assigned
}

// isLikelier reports whether a national number fits at least as well as the digits do if they start with a country code.
func (p *Plan) isLikelier(national, digits string) bool {
	if !p.hasLengthOf(national) {
		return false
	}
	plan, rest := split(digits)
	if plan == nil || !plan.hasLengthOf(rest) || plan == p && rest == national {
		return true
	}
	return p.fit(national) >= plan.fit(rest)
}

// fit is how well digits pass for a number of a plan. It only ever chooses between two readings.
type fit int

const (
	impossible fit = iota
	rightLength
	shaped
	assigned
)

func (p *Plan) fit(national string) fit {
	switch {
	case !p.hasLengthOf(national):
		return impossible
	case !p.shaped().MatchString(national):
		return rightLength
	case !p.assigned().MatchString(national):
		return shaped
	}
	return assigned
}

func fitAbroad(number string) fit {
	plan, national := split(number)
	if plan == nil {
		return impossible
	}
	return plan.fit(national)
}

func isPossible(number string) bool {
	plan, national := split(number)
	return plan != nil && plan.hasLengthOf(national)
}
