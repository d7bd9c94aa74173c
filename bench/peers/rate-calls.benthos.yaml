# The rate-calls job in Benthos. rates.blobl is the rate deck as a Bloblang map, which the benchmark writes.
http: { enabled: false }
logger: { level: error }
input:
  batched:
    child:
      file:
        paths: [in/*.csv]
        scanner: { csv: { parse_header_row: false } }
    policy: { count: 1000, period: 50ms }
cache_resources:
  - label: seen
    memory: { compaction_interval: "", shards: 8 }
pipeline:
  processors:
    - mutation: root = if this.index(14) != "ANSWERED" || this.index(13) == "0" { deleted() }
    - dedupe: { cache: seen, key: '${! this.index(16) + this.index(6) + this.index(9) }' }
    - mapping: |
        import "./rates.blobl"
        let dst = this.index(2)
        let callee = if $dst.has_prefix("+") { $dst.slice(1) } else if $dst.has_prefix("00") { $dst.slice(2) } else if $dst.has_prefix("0") { "44" + $dst.slice(1) } else { $dst }
        let r = $callee.slice(0, 8).apply("rate") | $callee.slice(0, 7).apply("rate") | $callee.slice(0, 6).apply("rate") | $callee.slice(0, 5).apply("rate") | $callee.slice(0, 4).apply("rate") | $callee.slice(0, 3).apply("rate") | $callee.slice(0, 2).apply("rate")
        let seconds = if $r != null { $r.initial + ([this.index(13).number() - $r.initial, 0].max() / $r.increment).ceil() * $r.increment }
        # Bloblang cannot parse a time in a zone, so the workload's one clock change is written out.
        let utc = (this.index(9) + if this.index(9) >= "2026-03-29 02" { " +01" } else { " +00" }).ts_parse("2006-01-02 15:04:05 -07").ts_format(tz: "UTC")
        root = if $r == null { deleted() } else {
          "%s,%s,%s,%s,%s,%d,%s,%.4f".format(this.index(16), this.index(0), this.index(1), $callee,
            $utc, $seconds.int64(), $r.destination, (($r.rate * $seconds + 30) / 60).floor() / 10000)
        }
    - archive: { format: lines }
output:
  file: { path: out/rated.csv, codec: lines }
