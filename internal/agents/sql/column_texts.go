package sql

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/weir/weir/internal/connect"
	"github.com/weir/weir/pkg/udr"
)

// checkText finds what servers cut in silence: spaces at the end, and the rest of PostgreSQL's name.
func (c column) checkText(text string) error {
	length := len(text)
	if length > c.length && !c.inBytes {
		length = utf8.RuneCountInString(text)
	}
	switch {
	case c.database == connect.Postgres && strings.Contains(text, "\x00"):
		return errors.New("PostgreSQL takes no NUL in text")
	case length > c.length:
		return c.would("cut a text of the length %d", length)
	case c.padded && strings.HasSuffix(text, " "):
		return c.would("drop the spaces at the end of %q", text)
	}
	return nil
}

// binary uses hex for PostgreSQL, which would take a backslash for an escape.
func (c column) binary(content string) (any, error) {
	switch {
	case c.padded && len(content) < c.length:
		return nil, c.would("fill up %d bytes with zeros", len(content))
	case c.database == connect.Postgres:
		return `\x` + hex.EncodeToString([]byte(content)), nil
	case c.field.Type.Kind() == udr.KindBytes:
		return []byte(content), nil
	}
	return content, nil
}

// checkMembers keeps MySQL from taking a number for a position, or one case for another, and from sorting a set.
func (c column) checkMembers(text string) error {
	if c.family == enums {
		if !slices.Contains(c.members, text) {
			return c.takesOnly("its members", text)
		}
		return nil
	}
	given := strings.Split(text, ",")
	stored := slices.DeleteFunc(slices.Clone(c.members), func(member string) bool { return !slices.Contains(given, member) })
	if strings.Join(stored, ",") != text {
		return c.takesOnly("its members, each once and in their order", text)
	}
	return nil
}

// checkDocument is for the JSON of Oracle's MySQL, which keeps a number with a fraction as a float.
func (c column) checkDocument(text string) error {
	if c.database != connect.MySQL {
		return c.checkText(text)
	}
	document := json.NewDecoder(strings.NewReader(text))
	document.UseNumber()
	for token, err := document.Token(); err == nil; token, err = document.Token() { // the server refuses what is no JSON
		if number, is := token.(json.Number); is && !survivesDocument(number) {
			return c.would("round %s", number)
		}
	}
	return nil
}

func survivesDocument(number json.Number) bool {
	if _, err := number.Int64(); err == nil {
		return true
	}
	f, err := number.Float64()
	if err != nil {
		return false
	}
	given, parsed := new(big.Rat).SetString(number.String())
	stored, _ := new(big.Rat).SetString(strconv.FormatFloat(f, 'g', -1, 64))
	return parsed && given.Cmp(stored) == 0
}
