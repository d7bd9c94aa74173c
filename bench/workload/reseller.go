package workload

import (
	"errors"
	"fmt"
	"hash/maphash"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// A reseller's rates go by the first digit of a number, in ten-thousandths a minute. Peak time costs double.
func buyingRate(digit int) int            { return 40 + 13*digit }
func sellingRate(customer, digit int) int { return 200 + 17*digit + customer%50 }

const (
	connectFee = 100
	sellingBy  = 6
)

// WriteResellerTables replaces the tables in a copy of examples/voip-reseller by some for a workload's calls.
func WriteResellerTables(dir string) error {
	notices := filepath.Join(dir, "notices")
	if err := errors.Join(os.RemoveAll(notices), os.Mkdir(notices, 0o777)); err != nil {
		return err
	}
	var files outputs
	costs := files.create(notices, "az_2026-01-01.csv")
	costs.printf("prefix,effective,peak,off_peak\n")
	for digit := 1; digit <= 9; digit++ {
		costs.printf("%d,2026-01-01,%s,%s\n", digit, money(2*buyingRate(digit)), money(buyingRate(digit)))
	}
	zones, prices := files.create(dir, "customers.csv"), files.create(dir, "prices.csv")
	zones.printf("customer,timezone\n")
	prices.printf("customer,prefix,peak,off_peak,connect_fee,increment\n")
	for customer := range customers {
		zones.printf("acct-%04d,UTC\n", customer)
		for digit := 1; digit <= 9; digit++ {
			rate := sellingRate(customer, digit)
			prices.printf("acct-%04d,%d,%s,%s,%s,%d\n", customer, digit, money(2*rate), money(rate), money(connectFee), sellingBy)
		}
	}
	return files.close()
}

// CheckResold compares the calls that examples/voip-reseller has delivered, but for their callees, with what those tables make of a workload's.
func CheckResold(source, outputDir string) error {
	seed := maphash.MakeSeed()
	var got, want struct{ calls, digest uint64 }
	err := EachOutput(filepath.Join(outputDir, "calls"), func(row []string) error {
		got.calls++
		got.digest += maphash.String(seed, strings.Join(append(row[:2], row[3:]...), ","))
		return nil
	})
	err = errors.Join(err, eachResold(source, func(row string) {
		want.calls++
		want.digest += maphash.String(seed, row)
	}))
	if err == nil && got != want {
		return fmt.Errorf("%d calls were delivered, which are not the %d that are right", got.calls, want.calls)
	}
	return err
}

func eachResold(source string, visit func(row string)) error {
	const legColumn, answerColumn = 6, 10
	london, zoneErr := time.LoadLocation("Europe/London")
	names, err := filepath.Glob(filepath.Join(source, "in", "*.csv"))
	err = errors.Join(err, zoneErr)
	seen := map[string]bool{}
	for i := 0; err == nil && i < len(names); i++ {
		err = eachRecord(names[i], 0, func(row []string) error {
			key := row[uniqueIDColumn] + " " + row[legColumn]
			if row[dispositionColumn] != "ANSWERED" || row[billsecColumn] == "0" || seen[key] {
				return nil
			}
			seen[key] = true
			answered, err := time.ParseInLocation(time.DateTime, row[answerColumn], london)
			visit(resold(row, answered))
			return err
		})
	}
	return err
}

func resold(row []string, answered time.Time) string {
	seconds, _ := strconv.Atoi(row[billsecColumn]) // Generate has written them
	customer, _ := strconv.Atoi(strings.TrimPrefix(row[0], "acct-"))
	digit := 4
	if abroad := strings.TrimPrefix(strings.TrimPrefix(row[2], "+"), "00"); abroad != row[2] {
		digit = int(abroad[0] - '0')
	}
	charge := func(rate, seconds int, at time.Time) (amount int, band string) {
		if day := at.Weekday(); day == time.Saturday || day == time.Sunday || at.Hour() < 8 || at.Hour() >= 18 {
			return (rate*seconds + 30) / 60, "off-peak"
		}
		return (2*rate*seconds + 30) / 60, "peak"
	}
	billed := (seconds + sellingBy - 1) / sellingBy * sellingBy
	cost, _ := charge(buyingRate(digit), seconds, answered)
	price, band := charge(sellingRate(customer, digit), billed, answered.UTC())
	price += connectFee
	margin := money(max(price-cost, cost-price))
	if price < cost {
		margin = "-" + margin
	}
	return fmt.Sprintf("%s,%s,%s,%s,%d,%s,%s,%s", row[uniqueIDColumn], row[0], answered.UTC().Format(time.RFC3339), band, billed, money(cost), money(price), margin)
}
