package script

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"go/ast"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/weir/weir/internal/table/phone"
	"github.com/weir/weir/pkg/udr"
)

func textBuiltins() []builtin {
	return []builtin{
		pure1("text(value any) string", udr.Value.String),
		pure2("hasPrefix(s, prefix string) bool", strings.HasPrefix),
		pure2("hasSuffix(s, suffix string) bool", strings.HasSuffix),
		pure2("contains(s, part string) bool", strings.Contains),
		pure2("index(s, part string) int", func(s, part string) int64 { return int64(strings.Index(s, part)) }),
		pure2("trimPrefix(s, prefix string) string", strings.TrimPrefix),
		pure2("trimSuffix(s, suffix string) string", strings.TrimSuffix),
		pure1("trim(s string) string", strings.TrimSpace),
		pure2("trimLeft(s, characters string) string", strings.TrimLeft),
		pure2("trimRight(s, characters string) string", strings.TrimRight),
		pure1("upper(s string) string", strings.ToUpper),
		pure1("lower(s string) string", strings.ToLower),
		pure1("digits(s string) string", digits),
		pure2("split(s, separator string) []string", strings.Split),
		fallible2("join(parts []string, separator string) string", join),
		fallible3("replace(s, old, new string) string", replace),
		fallible3("padLeft(s string, width int, fill string) string", func(s string, width int64, fill string) (string, error) {
			pad, err := padding(s, width, fill)
			return pad + s, err
		}),
		fallible3("padRight(s string, width int, fill string) string", func(s string, width int64, fill string) (string, error) {
			pad, err := padding(s, width, fill)
			return s + pad, err
		}),

		pure2("matches(s, pattern string) bool", func(s string, pattern *regexp.Regexp) bool { return pattern.MatchString(s) }),
		pure2("capture(s, pattern string) []string", func(s string, pattern *regexp.Regexp) []string { return pattern.FindStringSubmatch(s) }),
		fallible3("replaceMatches(s, pattern, with string) string", replaceMatches),

		pure1("hex(b bytes) string", func(b string) string { return hex.EncodeToString([]byte(b)) }),
		fallible1("parseHex(s string) bytes", decoding("hex", hex.DecodeString)),
		pure1("base64(b bytes) string", func(b string) string { return base64.StdEncoding.EncodeToString([]byte(b)) }),
		fallible1("parseBase64(s string) bytes", decoding("base64", base64.StdEncoding.DecodeString)),
		fallible2("hmac(key, message string) string", keyedHash),
	}
}

func digits(s string) string {
	if phone.IsDigits(s) {
		return s
	}
	return strings.Map(func(r rune) rune {
		if r < '0' || r > '9' {
			return -1
		}
		return r
	}, s)
}

// The functions that can multiply the length of a string check it before they build it.

func join(list udr.Value, separator string) (string, error) {
	parts, length := make([]string, len(list.List())), -len(separator)
	for i, part := range list.List() {
		parts[i] = part.Text()
		length += len(separator) + len(parts[i])
	}
	if length > maxTextBytes {
		return "", errTextTooLong
	}
	return strings.Join(parts, separator), nil
}

func replace(s, old, with string) (string, error) {
	if len(s)+strings.Count(s, old)*(len(with)-len(old)) > maxTextBytes {
		return "", errTextTooLong
	}
	return strings.ReplaceAll(s, old, with), nil
}

func replaceMatches(s string, pattern *regexp.Regexp, template string) (string, error) {
	var replaced []byte
	end, references := 0, strings.Count(template, "$")
	for _, match := range pattern.FindAllStringSubmatchIndex(s, -1) {
		if len(replaced)+references*(match[1]-match[0]) > maxTextBytes {
			return "", errTextTooLong
		}
		replaced = pattern.ExpandString(append(replaced, s[end:match[0]]...), template, s, match)
		end = match[1]
	}
	return string(replaced) + s[end:], nil
}

func padding(s string, width int64, fill string) (string, error) {
	switch {
	case utf8.RuneCountInString(fill) != 1:
		return "", fmt.Errorf("the fill must be one character, not %.80q", fill)
	case width > maxTextBytes:
		return "", errTextTooLong
	}
	return strings.Repeat(fill, max(int(max(width, 0))-utf8.RuneCountInString(s), 0)), nil
}

func (c *compiler) pattern(e ast.Expr) eval[*regexp.Regexp] {
	if _, ok := c.constantText(e, "a pattern"); !ok {
		return nil
	}
	return parsed(c, e, regexp.Compile)
}

func decoding(name string, decode func(string) ([]byte, error)) func(string) (raw, error) {
	return func(s string) (raw, error) {
		decoded, err := decode(s)
		if err != nil {
			return "", fmt.Errorf("%.80q is not %s", s, name)
		}
		return raw(decoded), nil
	}
}

func keyedHash(key, message string) (string, error) {
	if key == "" {
		return "", errors.New("the key of hmac is empty, so anyone could compute the hash")
	}
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(message))
	return hex.EncodeToString(mac.Sum(nil)), nil
}
