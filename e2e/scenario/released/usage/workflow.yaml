name: usage
vars: { in: in, out: out, refused: "7" }
types: { Use: { id: string, customer: string, at: time, n: int } }
agents:
  - disk: ${in}
  - decode: { format: csv, type: Use }
  - dedupe: { key: [id], window: 36500d }
  - name: divide
    filter: "6 / (n - ${refused}) < 100"
    routes: [aggregate, rows]
  - aggregate: { key: [customer], time: at, grace: 30000d, fields: { n: sum(n) } }
  - encode: csv
  - write: ${out}/totals
  - { name: rows, encode: csv }
  - { name: write-rows, write: { dir: "${out}/rows", name: "{seq}.csv" } }
