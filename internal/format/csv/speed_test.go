package csv_test

import (
	stdcsv "encoding/csv"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/format/csv"
	"github.com/weir/weir/internal/format/formattest"
	"github.com/weir/weir/internal/record/column"
	"github.com/weir/weir/internal/record/stream"
	"github.com/weir/weir/pkg/agent"
)

const benchmarkRows = 5000

// calls returns a header, and rows of 16 cells whose lengths vary. quote goes round each text.
func calls(quote string) string {
	random := rand.New(rand.NewPCG(1, 1))
	var text strings.Builder
	text.WriteString("account,src,dst,context,name,channel,peer,app,data,start,answer,end,duration,billsec,result,id\n")
	for i := range benchmarkRows {
		start, seconds := time.Unix(1780300800+int64(i), 0).UTC(), random.IntN(2000)
		row := fmt.Sprintf("'acct-%d','0207946%04d','%d','outbound','Desk %d','PJSIP/%d-%08x','PJSIP/trunk-%08x','Dial','PJSIP/%d@trunk','%s','%s','%s',%d,%d,'%s','%d.%d'\n",
			random.IntN(2000), random.IntN(1e4), random.Int64N(1e11), random.IntN(300), random.IntN(300), 2*i, 2*i+1, random.Int64N(1e11),
			start.Format(time.DateTime), start.Add(5*time.Second).Format(time.DateTime), start.Add(time.Duration(seconds+5)*time.Second).Format(time.DateTime),
			seconds+5, seconds, []string{"ANSWERED", "NO ANSWER", "BUSY"}[random.IntN(3)], start.Unix(), i)
		text.WriteString(strings.ReplaceAll(row, "'", quote))
	}
	return text.String()
}

// BenchmarkAgainstEncodingCSV has both read the same text into strings, by turns, and takes
// the median of each. weir reads columns, as a run does, and also counts lines and sums the bytes. encoding/csv
// runs as it comes, and with ReuseRecord.
func BenchmarkAgainstEncodingCSV(b *testing.B) {
	decoder := formattest.NewDecoder(b, csv.Format, nil, options{})
	for _, c := range []struct{ name, source string }{{"quoted", calls(`"`)}, {"bare", calls("")}} {
		b.Run(c.name, func(b *testing.B) {
			standard := func(reuse bool) time.Duration {
				peer := stdcsv.NewReader(strings.NewReader(c.source))
				peer.ReuseRecord = reuse
				return timeRows(b, benchmarkRows+1, func() error { _, err := peer.Read(); return err })
			}
			var own, plain, reusing []time.Duration
			for b.Loop() {
				own = append(own, timeColumns(b, decoder.Decode(stream.New(strings.NewReader(c.source)), nil)))
				plain, reusing = append(plain, standard(false)), append(reusing, standard(true))
			}
			b.ReportMetric(float64(len(c.source))/1e6/median(own), "weir-MB/s")
			b.ReportMetric(median(plain)/median(own), "times-std")
			b.ReportMetric(median(reusing)/median(own), "times-std-reusing")
		})
	}
}

func median(times []time.Duration) (seconds float64) {
	slices.Sort(times)
	return times[len(times)/2].Seconds()
}

func timeRows(b *testing.B, want int, read func() error) time.Duration {
	start, rows := time.Now(), 0
	err := read()
	for ; err == nil; err = read() {
		rows++
	}
	if rows != want || !errors.Is(err, io.EOF) {
		b.Fatalf("read %d rows, and then: %v", rows, err)
	}
	return time.Since(start)
}

// timeColumns cuts out every cell, which a run does only for those that it reads.
func timeColumns(b *testing.B, reader agent.RecordReader) time.Duration {
	const blockRows = 384
	pool := new(column.Pool)
	began := time.Now()
	for rows := 0; rows < benchmarkRows; pool.Reset() {
		block := reader.(column.Reader).ReadColumns(pool, blockRows)
		rows += len(block.Rows)
		if len(block.Rows) > 0 {
			for i := range block.Records.Type.Fields() {
				block.Records.Field(i)
			}
		} else if _, err := reader.Read(pool); err != nil {
			b.Fatal(err)
		} else {
			rows++
		}
	}
	return time.Since(began)
}
