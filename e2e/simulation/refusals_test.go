package simulation

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
)

func TestModelRefusesEachKindOfWrongResult(t *testing.T) {
	const right = "c00001,4471,123,369"
	for _, test := range []struct {
		verdict string
		rows    []string
	}{
		{"<nil>", []string{right}},
		{"lost", nil},
		{"lost", []string{"c00001,4471,12,36"}},
		{"doubled", []string{right, right}},
		{"doubled", []string{"c00001,4471,12,36", right}},
		{"cut", []string{"c00001,4471,1,3"}},
		{"mispriced", []string{"c00001,4471,123,246"}},
		{"mispriced", []string{"c00001,4471,123,1107"}},
		{"invented", []string{right, "c00002,4471,123,369"}},
	} {
		m := newModel()
		m.newCall("4471", 123).shortened = []int{12}
		m.begin(deck{"447": 9})
		m.finish()
		m.begin(deck{"44": 2, "447": 3})
		err := cmp.Or(m.receive(test.rows), m.account(func(*call) bool { return false }))
		if !strings.HasPrefix(fmt.Sprint(err), test.verdict) {
			t.Errorf("%q: got %v, want %s", test.rows, err, test.verdict)
		}
	}
}
