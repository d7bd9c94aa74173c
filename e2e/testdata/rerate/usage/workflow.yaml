name: usage
vars: { price: price.csv }
trace: id
amounts: [cost]
types:
  Use: { id: string, kind: string, n: int }
  Priced: { id: string, cost: decimal(2) }
tables:
  prices: { file: "${price}", keys: [kind], columns: { kind: string, each: decimal } }
agents:
  - disk: { dir: in, match: "*.csv" }
  - decode: { format: csv, type: Use }
  - filter: n < 100
  - dedupe: { key: [id], window: 1d }
  - script: price.weir
  - encode: csv
  - write: out
