package config_test

import (
	"testing"

	"github.com/weir/weir/internal/config"
)

func TestNamesAndIdentifiers(t *testing.T) {
	for text, want := range map[string][2]bool{
		"rates": {true, true}, "_größe2": {true, true}, "rate-calls": {true, false}, "2g": {true, false}, "٢g": {true, false},
		"": {}, "-a": {}, "a b": {}, "a.b": {}, "a\n": {}, "a\xff": {},
	} {
		if got := [2]bool{config.IsName(text), config.IsIdentifier(text)}; got != want {
			t.Errorf("%q is a name and an identifier: %v, want %v", text, got, want)
		}
	}
}
