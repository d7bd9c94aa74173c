package sso

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/coreos/go-oidc/v3/oidc"

	"github.com/weir/weir/internal/infra/refusal"
)

// namePrefix keeps the provider's users apart from local ones, whose names have no colon.
const namePrefix = "sso:"

// maxName is the longest subject that OpenID Connect allows.
const maxName = 255

// User is someone for whom the provider vouches.
type User struct {
	Name string
	Role string
}

// userOf gives the highest role that the claim names.
func (p *Provider) userOf(token *oidc.IDToken) (User, error) {
	var claims map[string]any
	if err := token.Claims(&claims); err != nil {
		return User{}, unauthenticated("cannot read the claims of the provider's token: %v", err)
	}
	name, _ := claimOf(claims, p.NameClaim).(string) // a program's token may have only a subject
	name = cmp.Or(name, token.Subject)
	if name == "" || len(name) > maxName || strings.ContainsFunc(name, isUnprintable) {
		return User{}, unauthenticated("the claim %q of the provider's token must be a name of 1 to %d printable bytes", p.NameClaim, maxName)
	}
	held := textsOf(claimOf(claims, p.RoleClaim))
	for _, role := range p.Roles {
		if slices.ContainsFunc(held, func(value string) bool { return slices.Contains(role.Values, value) }) {
			return User{namePrefix + name, role.Name}, nil
		}
	}
	return User{}, refusal.Forbidden("the claim %q gives %s no role in weir; ask the provider's administrator for one", p.RoleClaim, namePrefix+name)
}

func isUnprintable(c rune) bool { return !unicode.IsPrint(c) }

// claimOf takes a name whole, since it may be a URL, and else as a dotted path.
func claimOf(claims map[string]any, name string) any {
	if value, has := claims[name]; has {
		return value
	}
	outer, inner, _ := strings.Cut(name, ".")
	if nested, isObject := claims[outer].(map[string]any); isObject {
		return claimOf(nested, inner)
	}
	return nil
}

// textsOf reads a claim that is a text or a list of them.
func textsOf(claim any) (texts []string) {
	values, isList := claim.([]any)
	if !isList {
		values = []any{claim}
	}
	for _, value := range values {
		if text, _ := value.(string); text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}
