package workload

import (
	"errors"
	"path/filepath"
)

// The columns of a call.
const (
	billsecColumn     = 13
	dispositionColumn = 14
	uniqueIDColumn    = 16
)

// Examples returns the uniqueid of a call that is "delivered", "filtered", a "duplicate" and "rejected".
func Examples(dir string) (map[string]string, error) {
	keys, seen := map[string]string{}, map[[3]string]bool{}
	first := func(end, id string) {
		if keys[end] == "" {
			keys[end] = id
		}
	}
	files, err := filepath.Glob(filepath.Join(dir, "in", "*"))
	for i := 0; err == nil && i < len(files) && len(keys) < 2; i++ {
		err = eachRecord(files[i], 0, func(call []string) error {
			key := [3]string{call[uniqueIDColumn], call[6], call[9]}
			if call[dispositionColumn] != "ANSWERED" || call[billsecColumn] == "0" {
				first("filtered", key[0])
			} else if seen[key] {
				first("duplicate", key[0])
			} else {
				seen[key] = true
			}
			return nil
		})
	}
	for end, name := range map[string]string{"delivered": "expected.csv", "rejected": "expected-replay.csv"} {
		err = errors.Join(err, eachRecord(filepath.Join(dir, name), 1, func(row []string) error { keys[end] = row[0]; return nil }))
	}
	return keys, err
}
