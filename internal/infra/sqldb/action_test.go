package sqldb

import "testing"

func TestAnErrorNamesWhatItsStatementDoes(t *testing.T) {
	for statement, want := range map[string]string{
		`SELECT count(*) FROM (SELECT id FROM entries) JOIN runs`:                   "read entries",
		`INSERT INTO fates SELECT txn FROM entries ON CONFLICT DO UPDATE SET n = 1`: "write fates",
		`WITH old AS (SELECT id FROM runs) DELETE FROM events WHERE run IN old`:     "write events",
		`UPDATE runs SET state = (SELECT state FROM other)`:                         "write runs",
		`BEGIN IMMEDIATE`: "begin",
	} {
		if got := actionOf(statement); got != want {
			t.Errorf("%s: got %q, want %q", statement, got, want)
		}
	}
}
