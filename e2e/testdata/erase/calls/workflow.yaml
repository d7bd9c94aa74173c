# Keeps a caller's number in each way that weir has.
name: calls
vars: { in: in, out: out }
amounts: [seconds, charge]
trace: caller
tables:
  prices: { file: prices.csv, keys: [plan], columns: { plan: string, price: int, note: string } }
types:
  Call: { id: string, start: time, seconds: int, charge: "int?", sim: int, caller: string }
agents:
  - { disk: { dir: "${in}", match: "*.csv*" }, routes: [archive, decode] }
  - archive: "${out}/archive"
  - decode: { format: csv, type: Call }
  - dedupe: { key: [id, caller], window: 30d }
  - { script: rate.weir, routes: [encode, rolled, aggregate, allowance, ours, theirs] }
  - encode: csv
  - write: "${out}/calls"

  - { name: rolled, encode: csv, roll: { records: 1000, every: 24h } }
  - { name: write-rolled, write: "${out}/rolled" }

  - aggregate: { key: [caller], time: start, grace: 36500d, fields: { total: sum(charge), last_sim: last(sim) } }
  - { name: encode-totals, encode: csv }
  - { name: totals, write: "${out}/totals" }

  - allowance: { key: [sim], time: start, window: month, use: seconds, grant: 100 }
  - { name: encode-shares, encode: csv }
  - { name: shares, write: "${out}/shares" }

  - { name: ours, filter: seconds > 0 }
  - { name: theirs, filter: id != "lone" }
  - match: { left: ours, right: theirs, key: [caller], time: start, wait: 45d }
    routes: { same: encode-pairs, different: encode-pairs, only_left: encode-pairs, only_right: encode-pairs }
  - { name: encode-pairs, encode: jsonl }
  - { name: pairs, write: "${out}/pairs" }
