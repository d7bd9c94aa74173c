package testcase

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

const (
	// maxDifferences is the most that are shown for one file.
	maxDifferences = 20
	// maxCandidates is how many objects are searched for the one that was meant.
	maxCandidates = 200
)

// compareObjects minds no order. What is left once the equal ones are gone is paired by
// likeness, so that one record too many does not make all after it look wrong.
func compareObjects(path string, want, got []object) (differences []string) {
	want, got = without(want, got), without(got, want)
	alone := len(want) == 1 && len(got) == 1
	for len(want)+len(got) > 0 {
		switch i := likeliest(want, got); {
		case len(differences) >= maxDifferences:
			return append(differences, fmt.Sprintf("%s: and up to %d more records differ", path, len(want)+len(got)))
		case len(want) == 0:
			differences = append(differences, fmt.Sprintf("%s: not expected: %s", path, got[0].text))
			got = got[1:]
		case i < 0 && !alone:
			differences = append(differences, fmt.Sprintf("%s:%d: missing: %s", path, want[0].line, want[0].text))
			want = want[1:]
		default:
			i = max(i, 0)
			for _, name := range differingFields(want[0], got[i]) {
				differences = append(differences, fmt.Sprintf("%s:%d: %s: expected %s but got %s", path, want[0].line, name,
					cmp.Or(want[0].fields[name].written, "nothing"), cmp.Or(got[i].fields[name].written, "nothing")))
			}
			want, got = want[1:], slices.Delete(got, i, i+1)
		}
	}
	return differences
}

// without returns the objects that are left when each of others has taken one equal to it.
func without(objects, others []object) (left []object) {
	spare := map[string]int{}
	for _, o := range others {
		spare[o.meaning()]++
	}
	for _, o := range objects {
		meaning := o.meaning()
		spare[meaning]--
		if spare[meaning] < 0 {
			left = append(left, o)
		}
	}
	return left
}

// likeliest returns which of got is most like the first of want, or -1 if none shares half of its fields.
func likeliest(want, got []object) int {
	best, fewest := -1, 0
	for i := 0; len(want) > 0 && i < min(len(got), maxCandidates); i++ {
		if n := len(differingFields(want[0], got[i])); n <= len(want[0].fields)/2 && (best < 0 || n < fewest) {
			best, fewest = i, n
		}
	}
	return best
}

func differingFields(a, b object) []string {
	all := maps.Clone(a.fields)
	maps.Copy(all, b.fields)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(name string) bool { return a.fields[name].meaning == b.fields[name].meaning })
}
