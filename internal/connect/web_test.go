package connect

import (
	"net/http"
	"testing"
)

func FuzzAPauseIsNeverNegativeOrEndless(f *testing.F) {
	for _, value := range []string{"120", "-1", "99999999999999999999999", "Fri, 31 Dec 9999 23:59:59 GMT", "Thu, 01 Jan 1970 00:00:00 GMT"} {
		f.Add(value, "")
	}
	f.Fuzz(func(t *testing.T, value, date string) {
		if pause := retryAfter(http.Header{"Retry-After": {value}, "Date": {date}}); pause < 0 || pause > maxRetryAfter {
			t.Errorf("%q at %q: %s", value, date, pause)
		}
	})
}
