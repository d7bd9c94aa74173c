package workload

import (
	"bufio"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Expected returns the counts of the workload in dir.
func Expected(dir string) (Counts, error) {
	var counts Counts
	content, err := os.ReadFile(filepath.Join(dir, "expected.json"))
	if err != nil {
		return counts, err
	}
	err = json.Unmarshal(content, &counts)
	return counts, err
}

// Check compares the lines of every visible .csv file under outputDir, in any
// order, with those that the workload in dir expects. With replayed it also
// expects the calls that only rates-fixed.csv can rate.
func Check(dir, outputDir string, replayed bool) error {
	seen := map[string]bool{}
	sources := []string{"expected.csv"}
	if replayed {
		sources = append(sources, "expected-replay.csv")
	}
	for _, name := range sources {
		if err := eachRow(filepath.Join(dir, name), func(row string) { seen[row] = false }); err != nil {
			return err
		}
	}

	var lost, repeated, wrong []string
	err := eachVisibleRow(outputDir, func(row string) {
		switch again, expected := seen[row]; {
		case !expected:
			wrong = append(wrong, row)
		case again:
			repeated = append(repeated, row)
		default:
			seen[row] = true
		}
	})
	if err != nil {
		return err
	}
	for row, found := range seen {
		if !found {
			lost = append(lost, row)
		}
	}
	if len(lost)+len(repeated)+len(wrong) == 0 {
		return nil
	}
	summary := fmt.Sprintf("%d expected: %d lost, %d repeated, %d wrong", len(seen), len(lost), len(repeated), len(wrong))
	return errors.New(summary + examples("lost", lost) + examples("repeated", repeated) + examples("wrong", wrong))
}

func examples(label string, rows []string) string {
	var text strings.Builder
	for _, row := range rows[:min(len(rows), 3)] {
		fmt.Fprintf(&text, "\n%s: %s", label, row)
	}
	return text.String()
}

func eachVisibleRow(dir string, visit func(string)) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		hidden := path != dir && strings.HasPrefix(entry.Name(), ".")
		switch {
		case hidden && entry.IsDir():
			return filepath.SkipDir
		case hidden || entry.IsDir() || filepath.Ext(path) != ".csv":
			return nil
		}
		return eachRow(path, visit)
	})
}

func eachRow(path string, visit func(string)) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	lines := bufio.NewScanner(file)
	for lines.Scan() {
		if row := lines.Text(); row != outputHeader {
			visit(row)
		}
	}
	return errors.Join(lines.Err(), file.Close())
}

// EachOutput visits the rows below the header of each CSV file in a folder.
func EachOutput(dir string, visit func(row []string) error) error {
	names, err := filepath.Glob(filepath.Join(dir, "*.csv"))
	for i := 0; err == nil && i < len(names); i++ {
		err = eachRecord(names[i], 1, visit)
	}
	return err
}

// eachRecord visits the rows of a CSV file that has so many headers.
func eachRecord(name string, headers int, visit func(row []string) error) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	rows := csv.NewReader(file)
	for i := 0; err == nil; i++ {
		var row []string
		if row, err = rows.Read(); err == nil && i >= headers {
			err = visit(row)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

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
