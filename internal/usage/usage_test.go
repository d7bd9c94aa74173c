package usage

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/quagmt/udecimal"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/batch/usage"
	"github.com/weir/weir/internal/config/system"
	"github.com/weir/weir/internal/format/jsonl"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/store/sqlite"
	"github.com/weir/weir/internal/store/sqlstore"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/client"
	"github.com/weir/weir/pkg/udr"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// callType has a field of each kind, and all but the first may be absent.
var callType = must(udr.RecordType("Call",
	udr.Field{Name: "id", Type: udr.IntType},
	udr.Field{Name: "at", Type: udr.TimeType, Optional: true},
	udr.Field{Name: "account", Type: udr.StringType, Optional: true},
	udr.Field{Name: "note", Type: udr.StringType, Optional: true},
	udr.Field{Name: "units", Type: udr.IntType, Optional: true},
	udr.Field{Name: "charge", Type: udr.DecimalType, Optional: true},
	udr.Field{Name: "rate", Type: must(udr.FixedDecimalType(2)), Optional: true},
	udr.Field{Name: "free", Type: udr.BoolType, Optional: true},
	udr.Field{Name: "share", Type: udr.FloatType, Optional: true},
	udr.Field{Name: "took", Type: udr.DurationType, Optional: true},
))

var first = time.Date(2025, time.March, 29, 0, 0, 0, 0, time.UTC)

// longDecimals do not fit Parquet's with 19 places.
var longDecimals = []string{"10000000000000000000", "-89441000301234567891.25", "99999999999999999999999999999999999999"}

func someCall(random *rand.Rand, id int) *udr.Record {
	r := udr.New(callType)
	for i, v := range []udr.Value{
		udr.IntValue(int64(id)),
		udr.TimeValue(first.Add(time.Duration(random.IntN(72*60)) * time.Minute)),
		udr.StringValue([]string{"acme", "=cmd|x", "", "ünï\"\n"}[random.IntN(4)]),
		udr.StringValue(fmt.Sprint(random.Int())),
		udr.IntValue(random.Int64() - 1<<62),
		must(udr.DecimalValue(udecimal.MustFromInt64(random.Int64()-1<<62, uint8(random.IntN(20))))),
		must(udr.DecimalValue(udecimal.MustFromInt64(random.Int64N(5)-2, 1))),
		udr.BoolValue(random.IntN(2) == 0),
		udr.FloatValue(float64(random.IntN(100)) / 8),
		udr.DurationValue(time.Duration(random.IntN(5000)) * time.Millisecond),
	} {
		if i == 0 || random.IntN(8) > 0 {
			r.Put(i, v)
		}
	}
	if id%100 == 7 {
		r.Put(5, must(udr.DecimalValue(udecimal.MustParse(longDecimals[random.IntN(len(longDecimals))]))))
	}
	return r
}

type site struct {
	*Keeper
	*testing.T
	kept  *sqlstore.Store
	calls []*udr.Record
	txnID int64
}

func newSite(t *testing.T) *site {
	dir := t.TempDir()
	kept := must(sqlite.Open(t.Context(), filepath.Join(dir, "store.db")))
	t.Cleanup(func() { _ = kept.Close() })
	return &site{Keeper: &Keeper{Store: kept, System: must(system.Load("")), Data: dir}, T: t, kept: kept}
}

func (s *site) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func pageOf(calls []*udr.Record) usage.Page {
	w := usage.Writer{Layout: usage.NewLayout(callType, []string{"charge"}, "")}
	w.Output = "encode"
	for i, r := range calls {
		w.Add(r, &usage.Row{Time: w.TimeOf(r), Source: "a.csv", Line: int64(i), Records: 1})
	}
	return w.Take()
}

// deliver commits a batch, whose first attempt has lost.
func (s *site) deliver(random *rand.Rand, count int, committed time.Time) usage.Page {
	from := len(s.calls)
	for i := range count {
		s.calls = append(s.calls, someCall(random, from+i))
	}
	s.txnID++
	page, winner := pageOf(s.calls[from:]), agent.Attempt{TxnID: s.txnID, Number: 2}
	s.check(s.Store.StageUsage(s.Context(), agent.Attempt{TxnID: s.txnID, Number: 1}, page))
	s.check(s.Store.StageUsage(s.Context(), winner, page))
	s.check(s.kept.FinaliseEvents(s.Context(), winner, &batch.Audit{TxnID: s.txnID, Attempt: 2, Scope: "calls@default", Committed: committed}))
	return page
}

func (s *site) find(q client.UsageQuery) (items []string) {
	s.Helper()
	for q.Limit = 700; ; {
		page, err := s.Find(s.Context(), q)
		s.check(err)
		for _, item := range page.Items {
			items = append(items, string(item))
		}
		if q.After = page.Next; q.After == "" {
			return items
		}
	}
}

// fieldsOf returns an object's members that have a value, but for its provenance.
func fieldsOf(object string) string {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal([]byte(object), &fields)
	for name, value := range fields {
		if name == client.ProvenanceKey || string(value) == "null" {
			delete(fields, name)
		}
	}
	return string(must(json.Marshal(fields)))
}

func (s *site) same(what string, got, want []string) {
	s.Helper()
	slices.Sort(got)
	slices.Sort(want)
	if len(want) == 0 || !slices.Equal(got, want) {
		s.Fatalf("%s: got %d, and not %d:\n%.600s\n%.600s", what, len(got), len(want), strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

// compare holds searches to a plain model.
func (s *site) compare(random *rand.Rand) {
	s.Helper()
	some := s.calls[random.IntN(len(s.calls))]
	for i, field := range callType.Fields() {
		var got, want []string
		for _, r := range s.calls {
			if r.At(i).Equal(some.At(i)) || field.Type == udr.StringType && r.At(i).Text() == some.At(i).Text() {
				want = append(want, fieldsOf(string(must(jsonl.Append(nil, r)))))
			}
		}
		where := field.Name + "="
		if !some.At(i).IsAbsent() {
			where += some.At(i).String()
		}
		for _, item := range s.find(client.UsageQuery{Where: []string{where}}) {
			got = append(got, fieldsOf(item))
		}
		s.same(where, got, want)
	}

	london := must(time.LoadLocation("Europe/London"))
	q := client.UsageQuery{By: []string{"day", "account", "free"}, Sum: []string{"charge", "units"}, Timezone: london.String(), From: first.Add(5 * time.Hour)}
	type total struct {
		charge, units udr.Decimal
		records       int
	}
	totals := map[string]total{}
	for _, r := range s.calls {
		if r.At(1).IsAbsent() || r.At(1).Time().Before(q.From) {
			continue
		}
		account, free := "null", "null"
		if !r.At(2).IsAbsent() {
			account = string(must(json.Marshal(r.At(2).Text())))
		}
		if !r.At(7).IsAbsent() {
			free = r.At(7).String()
		}
		key := fmt.Sprintf(`{"day":"%s","account":%s,"free":%s`, r.At(1).Time().In(london).Format(time.DateOnly), account, free)
		t := totals[key]
		totals[key] = total{t.charge.Add(r.At(5).Decimal()), t.units.Add(udecimal.MustFromInt64(r.At(4).Int(), 0)), t.records + 1}
	}
	var want []string
	for key, t := range totals {
		want = append(want, fmt.Sprintf(`%s,"charge":%s,"units":%s,"records":%d}`, key, t.charge, t.units, t.records))
	}
	s.same("the sums", s.find(q), want)
}

func TestPagesAndFilesGiveWhatAPlainModelDoes(t *testing.T) {
	s, random := newSite(t), rand.New(rand.NewPCG(18, 0))
	for round := range manySmallFiles + 1 {
		s.deliver(random, []int{1500, 40}[min(round, 1)], time.Now())
		s.compare(random)
		must(s.Compact(t.Context(), false))
	}
	s.compare(random)
	// Each of three days, and the rows with no time, have a merged file and at most one more.
	if files := must(filepath.Glob(filepath.Join(s.Data, Folder, "calls/default/encode/*/*"))); len(files) > 8 {
		t.Errorf("there are %d files", len(files))
	}
}

func TestARecordIsFoundInAnyPageOfALargeFile(t *testing.T) {
	s := newSite(t)
	s.deliver(rand.New(rand.NewPCG(1, 0)), 60_000, time.Now())
	must(s.Compact(t.Context(), false))
	for _, id := range []int{0, 29_999, 45_001, 59_999} {
		found := s.find(client.UsageQuery{Where: []string{fmt.Sprint("id=", id)}})
		s.same(fmt.Sprint(id), []string{fieldsOf(strings.Join(found, ""))}, []string{fieldsOf(string(must(jsonl.Append(nil, s.calls[id]))))})
	}
}

func TestADecimalOfAnySizeIsFoundAndTakenBack(t *testing.T) {
	for _, long := range longDecimals {
		s, r := newSite(t), udr.New(callType)
		w := usage.Writer{Layout: usage.NewLayout(callType, []string{"charge"}, "")}
		w.Output = "encode"
		charge := udecimal.MustParse(long)
		r.Put(0, udr.IntValue(1))
		r.Put(5, must(udr.DecimalValue(charge)))
		w.Add(r, &usage.Row{Records: 1})
		w.Add(r, &usage.Row{Records: 1})
		r.Put(5, must(udr.DecimalValue(charge.Neg())))
		w.Add(r, &usage.Row{Records: -1, Correction: usage.Reversal})
		attempt := agent.Attempt{TxnID: 1, Number: 1}
		s.check(s.Store.StageUsage(t.Context(), attempt, w.Take()))
		s.check(s.kept.FinaliseEvents(t.Context(), attempt, &batch.Audit{TxnID: 1, Attempt: 1, Scope: "calls@default", Committed: time.Now()}))
		for range 2 {
			s.same(long, s.find(client.UsageQuery{Where: []string{"charge=" + long}, Sum: []string{"charge"}}), []string{`{"charge":` + long + `,"records":1}`})
			s.same(long, s.find(client.UsageQuery{By: []string{"charge"}}), []string{`{"charge":` + long + `,"records":1}`})
			must(s.Compact(t.Context(), false))
		}
	}
}

func TestAValueHasOneGroupThoughItsTypeHasChanged(t *testing.T) {
	cents, seventy := must(udr.FixedDecimalType(2)), must(udr.DecimalValue(udecimal.MustParse("70")))
	values := map[*udr.Type]udr.Value{udr.IntType: udr.IntValue(70), udr.StringType: udr.StringValue("70"), udr.DecimalType: seventy, cents: seventy}
	for _, c := range []struct {
		types []*udr.Type
		want  string
	}{
		{[]*udr.Type{udr.IntType, udr.StringType}, `"70"`},
		{[]*udr.Type{udr.IntType, cents}, `70`},
		{[]*udr.Type{cents, udr.DecimalType}, `70`},
		{[]*udr.Type{cents, cents}, `70.00`},
	} {
		s := newSite(t)
		for i, fieldType := range c.types {
			r := udr.New(must(udr.RecordType("Call", udr.Field{Name: "account", Type: fieldType})))
			r.Put(0, values[fieldType])
			w := usage.Writer{Layout: usage.NewLayout(r.Type(), nil, "")}
			w.Output = "encode"
			w.Add(r, &usage.Row{Records: 1})
			attempt := agent.Attempt{TxnID: int64(i + 1), Number: 1}
			s.check(s.Store.StageUsage(t.Context(), attempt, w.Take()))
			s.check(s.kept.FinaliseEvents(t.Context(), attempt, &batch.Audit{TxnID: attempt.TxnID, Attempt: 1, Scope: "calls@default", Committed: time.Now()}))
		}
		for range 2 {
			s.same(fmt.Sprint(c.types), s.find(client.UsageQuery{By: []string{"account"}}), []string{`{"account":` + c.want + `,"records":2}`})
			must(s.Compact(t.Context(), false))
		}
	}
}

func TestAPageThatComesAgainAfterItsCompactionIsIgnored(t *testing.T) {
	s, random := newSite(t), rand.New(rand.NewPCG(1, 0))
	page := s.deliver(random, 10, time.Now())
	must(s.Compact(t.Context(), false))
	s.check(s.Store.StageUsage(t.Context(), agent.Attempt{TxnID: 1, Number: 2}, page))
	if found := s.find(client.UsageQuery{}); len(found) != 10 {
		t.Errorf("there are %d records", len(found))
	}
}

func TestAListDoesNotGoOnOverACompaction(t *testing.T) {
	s := newSite(t)
	s.deliver(rand.New(rand.NewPCG(1, 0)), 10, time.Now())
	page := must(s.Find(t.Context(), client.UsageQuery{Limit: 4}))
	must(s.Compact(t.Context(), false))
	if _, err := s.Find(t.Context(), client.UsageQuery{Limit: 4, After: page.Next}); err == nil || !strings.Contains(err.Error(), "search again") {
		t.Errorf("the next page gives %v", err)
	}
}

func TestUsageIsKeptForItsRetention(t *testing.T) {
	s, random := newSite(t), rand.New(rand.NewPCG(1, 0))
	s.deliver(random, 10, time.Now().Add(-399*24*time.Hour))
	must(s.Compact(t.Context(), false))
	s.deliver(random, 3, time.Now())
	s.System.Keep.Usage -= 48 * time.Hour
	if done := must(s.Compact(t.Context(), false)); done != (Compacted{Rows: 3, Expired: 10}) || len(s.find(client.UsageQuery{})) != 3 {
		t.Errorf("the compaction has done %+v", done)
	}
	parts := must(s.Store.UsageParts(t.Context(), store.Place{}))
	if files := must(filepath.Glob(filepath.Join(s.Data, Folder, "*/*/*/*/*"))); len(files) != len(parts) {
		t.Errorf("there are %d files for %d parts", len(files), len(parts))
	}
}

func FuzzPage(f *testing.F) {
	random := rand.New(rand.NewPCG(1, 0))
	page := pageOf([]*udr.Record{someCall(random, 0), someCall(random, 1)})
	f.Add(page.Data)
	f.Fuzz(func(_ *testing.T, data []byte) {
		part := &store.UsagePart{Shape: page.Shape, Summary: page.Summary}
		if b, err := decodePage(part, data, func() (string, error) { return "", nil }); err == nil {
			b.UsagePart, b.spare = part, new(spares)
			_, _ = b.describe(1)
		}
	})
}
