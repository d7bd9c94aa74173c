package standin

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/weir/weir/pkg/udr"
)

// Set recognises the stand-ins of earlier erasures.
type Set struct {
	texts     map[string]bool
	lengths   []int
	numbers   map[int64]bool
	addresses map[netip.Addr]bool
}

// NewSet returns nil if there are none.
func NewSet(standIns []string) *Set {
	if len(standIns) == 0 {
		return nil
	}
	s := &Set{texts: map[string]bool{}, numbers: map[int64]bool{}, addresses: map[netip.Addr]bool{}}
	for _, standIn := range standIns {
		s.texts[standIn] = true
		s.numbers[numberOf(standIn)] = true
		s.addresses[addressOf(standIn)] = true
		if !slices.Contains(s.lengths, len(standIn)) {
			s.lengths = append(s.lengths, len(standIn))
		}
	}
	return s
}

// FieldOf returns the name of a record's first field that holds a stand-in, or "".
func (s *Set) FieldOf(r *udr.Record) string {
	for i, field := range r.Type().Fields() {
		if s.isIn(r.At(i)) {
			return field.Name
		}
	}
	return ""
}

func (s *Set) isIn(v udr.Value) bool {
	switch v.Kind() {
	case udr.KindString, udr.KindBytes:
		return s.isInText(v.Text())
	case udr.KindInt:
		return v.Int() < 0 && s.numbers[v.Int()]
	case udr.KindIP:
		return s.addresses[v.IP()]
	case udr.KindRecord:
		return s.FieldOf(v.Record()) != ""
	case udr.KindList:
		return slices.ContainsFunc(v.List(), s.isIn)
	case udr.KindMap:
		for key, item := range v.Map().All() {
			if s.isIn(key) || s.isIn(item) {
				return true
			}
		}
	}
	return false
}

func (s *Set) isInText(text string) bool {
	for at := strings.IndexByte(text, word[0]); at >= 0; at = strings.IndexByte(text, word[0]) {
		text = text[at:]
		if slices.ContainsFunc(s.lengths, func(n int) bool { return n <= len(text) && s.texts[text[:n]] }) {
			return true
		}
		text = text[1:]
	}
	return false
}
