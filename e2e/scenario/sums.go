package scenario

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// FindSums is the search whose answer CheckSums checks.
var FindSums = []string{"find", "--by", "account,day", "--sum", "charge,billed_seconds", "--csv"}

// CheckSums compares what FindSums has printed with the sums of some rated calls, as CSV rows with no header.
func CheckSums(printed string, calls []string) (err error) {
	sums := map[string][3]int{}
	for _, call := range calls {
		cells := strings.Split(strings.TrimSpace(call), ",")
		seconds, secondsErr := strconv.Atoi(cells[5])
		charge, chargeErr := strconv.Atoi(strings.Replace(cells[len(cells)-1], ".", "", 1))
		err = cmp.Or(err, secondsErr, chargeErr)
		key := cells[1] + "," + cells[4][:len("2006-01-02")]
		sums[key] = [3]int{sums[key][0] + charge, sums[key][1] + seconds, sums[key][2] + 1}
	}
	want := []string{"account,day,charge,billed_seconds,records"}
	for _, key := range slices.Sorted(maps.Keys(sums)) {
		want = append(want, fmt.Sprintf("%s,%d.%04d,%d,%d", key, sums[key][0]/10000, sums[key][0]%10000, sums[key][1], sums[key][2]))
	}
	if got := strings.Split(strings.TrimSpace(printed), "\n"); len(calls) == 0 || !slices.Equal(got, want) {
		return fmt.Errorf("the %d sums are not the %d of the calls:\n%.300s\n%.300s", len(got)-1, len(sums), printed, strings.Join(want, "\n"))
	}
	return err
}
