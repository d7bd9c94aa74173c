name: carrier
vars: { notices: notices }
types:
  Call: { id: string, callee: string, caller: string, start: time }
  Rated: { id: string, cost: decimal }
amounts: [cost]
tables:
  rates:
    folder: ${notices}
    full: "az_{date}.*"
    partial: "update_{date}.*"
    deletion: { column: change, values: [closed] }
    reload: 100ms
    prefix: country
    area_code: area
    origin: origin
    prefix_dash: range
    valid_from: effective
    columns: { country: string, area: string, origin: string, rate: decimal, effective: time? }
agents:
  - disk: in
  - decode: { format: csv, type: Call }
  - script: rate.weir
  - encode: csv
  - write: out
