package script

import (
	"strings"
	"testing"

	"github.com/weir/weir/pkg/udr"
)

// recordOf returns a record type whose fields are ints.
func recordOf(names ...string) *udr.Type {
	var fields []udr.Field
	for _, name := range names {
		fields = append(fields, field(name, udr.IntType))
	}
	return must(udr.RecordType("Row", fields...))
}

// numbered returns a record in which each field holds its position.
func numbered(t *udr.Type) *udr.Record {
	r := udr.New(t)
	for i := range t.Fields() {
		r.Put(i, udr.IntValue(int64(i)))
	}
	return sealed(r)
}

// outcome returns the mistakes of a filter, or else what it does with r.
func outcome(condition string, r *udr.Record) string {
	config := &fakeConfig{input: r.Type()}
	m, err := CompileFilter("keep", condition, config).Bind(config)
	if err != nil {
		return err.Error()
	}
	log := rig{m, &fakeBatch{config: config}}.run(r)
	return strings.Replace(strings.Join(append(log, "filtered")[:1], ""), "out "+r.String(), "kept", 1)
}

const conditions = `
disposition == "ANSWERED" && billsec > 0 → kept
billsec > 61 || has(answer) → filtered
duration(duration)*second > minute && start >= "2026-01-01T00:00:00Z" → kept
includes([]string{"200", "201"}, src) → kept
1/(billsec-61) > 0 → SCRIPT_FAULT keep:1: division by zero
bilsec > 0 → keep: Asterisk has no field "bilsec"; did you mean "billsec"?
billsec == "0" → keep: billsec == "0" (mismatched types int and string)
billsec → keep: expected a condition that is true or false, such as a comparison, but this is of type int
billsec = 0 → keep: expected '==', found '='; compare with ==
src == 'ab' → keep: a string goes in double quotes
billsec > 0 and src == "" → keep: expected an operator, found and; join conditions with && and ||
`

func TestFilterKeepsWhatTheConditionHoldsFor(t *testing.T) {
	arrows(t, conditions, func(t *testing.T, given, want string) { expect(t, []string{outcome(given, newCall("1", 61))}, want) })
}

func TestFieldNamedLikeABuiltInHidesNothingInAFilter(t *testing.T) {
	r := numbered(recordOf("len", "time", "int", "type", "hour"))
	expect(t, []string{outcome(`len([]int{len}) == time && unix(time("1970-01-01T00:00:02Z")) == int && type_ < hour`, r)}, "kept")
}
