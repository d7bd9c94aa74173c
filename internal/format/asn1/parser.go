package asn1

// maxNesting bounds both how deep a type is written and how long a chain of references is.
const maxNesting = 100

// parser steps through tokens. After its first mistake it stays at the end, so
// callers need not check each step.
type parser struct {
	tokens []token // the last is the empty one
	depth  int
	err    error
}

func (p *parser) peek(ahead int) token { return p.tokens[min(ahead, len(p.tokens)-1)] }

func (p *parser) is(text string) bool { return p.peek(0).text == text }

func (p *parser) atEnd() bool { return len(p.tokens) == 1 }

func (p *parser) next() token {
	t := p.tokens[0]
	if !p.atEnd() {
		p.tokens = p.tokens[1:]
	}
	return t
}

// accept takes the given tokens if all of them come next.
func (p *parser) accept(texts ...string) bool {
	for i, text := range texts {
		if p.peek(i).text != text {
			return false
		}
	}
	p.tokens = p.tokens[len(texts):]
	return true
}

func (p *parser) expect(text string) {
	if !p.accept(text) {
		p.expected(`"` + text + `"`)
	}
}

func (p *parser) word(what string) token {
	if !p.peek(0).isWord() {
		p.expected(what)
	}
	return p.next()
}

func (p *parser) expected(what string) {
	p.failf(p.peek(0), "expected %s but found %s", what, p.peek(0))
}

func (p *parser) failf(at token, format string, args ...any) {
	if p.err == nil {
		p.err = at.mistakef(format, args...)
	}
	p.tokens = p.tokens[len(p.tokens)-1:]
}

// skip passes over one token or, if that is a bracket, all that it encloses.
func (p *parser) skip() {
	first := p.peek(0)
	for depth := 0; ; {
		switch p.next().text {
		case "{", "(":
			depth++
		case "}", ")":
			depth--
		case "":
			p.failf(first, "%s is never closed", first)
			return
		}
		if depth <= 0 {
			return
		}
	}
}

// skipItem passes over the rest of an item in braces, and returns it.
func (p *parser) skipItem() []token {
	start := p.tokens
	for !p.is(",") && !p.is("}") && !p.is("]") && !p.atEnd() {
		if p.accept("[") {
			p.tagAfterBracket()
		} else {
			p.skip()
		}
	}
	return p.since(start)
}

// since returns the tokens that were taken after p.tokens was start.
func (p *parser) since(start []token) []token { return start[:len(start)-len(p.tokens)] }

// list reads "{ item, item }". It allows a comma after the last, as vendors write it.
func (p *parser) list(item func()) {
	p.expect("{")
	for !p.is("}") && !p.atEnd() {
		item()
		if !p.accept(",") {
			break
		}
	}
	if !p.accept("}") {
		p.expected(`"," or "}"`)
	}
}

// value returns the tokens of a value, whose meaning depends on its type.
func (p *parser) value() []token {
	start := p.tokens
	for more := true; more; more = p.accept(":") || p.accept(".") {
		switch first := p.peek(0); first.text {
		case "", ",", "}", ")", "]", "END":
			p.expected("a value")
		default:
			p.skip()
			if first.isWord() && (p.is("{") || p.is("STRING") || p.is("IDENTIFIER")) {
				p.skip()
			}
		}
	}
	return p.since(start)
}
