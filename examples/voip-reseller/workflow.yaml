# Gives each call of two PBXs a cost, a price and a margin, and totals them by customer and month.
name: voip-reseller

vars:
  in: samples
  out: out
  costs: notices
  prices: prices.csv

types:
  Call: # what the PBXs have in common
    pbx: string
    id: string
    leg: string
    customer: string
    callee: string
    answered: time
    seconds: int
  RatedCall:
    id: string
    customer: string
    callee: string
    answered: time
    band: string
    billed_seconds: int
    cost: decimal(4)
    price: decimal(4)
    margin: decimal(4)

# What weir rerate negates when it reverses a call.
amounts: [billed_seconds, cost, price, margin]
personal: [callee] # which viewers do not see

tables:
  customers:
    file: customers.csv
    keys: [customer]
    columns: { customer: string, timezone: string }
  costs: # the supplier's notices, as they arrived
    folder: ${costs}
    full: "az_{date}.csv"
    partial: "update_{date}.csv"
    prefix: prefix
    valid_from: effective
    timezone: Europe/London
    columns: { prefix: string, effective: time, peak: decimal, off_peak: decimal }
  bands: # the same hours for the supplier and the customers, each by its own clock
    file: bands.csv
    bands: { days: days, from: from, to: to }
    columns: { band: string, days: string, from: string, to: string }
  prices: # a deck for each customer
    file: ${prices}
    keys: [customer]
    prefix: prefix
    columns:
      customer: string
      prefix: string
      peak: decimal # a minute
      off_peak: decimal
      connect_fee: decimal # a call
      increment: int # seconds in each step that is billed

agents:
  - { name: london, disk: { dir: "${in}/london", match: "*.csv" } }
  - { name: decode-london, decode: { format: asterisk, timezone: Europe/London } }
  - { name: from-asterisk, script: asterisk.weir, routes: dedupe }

  - { name: new-york, disk: { dir: "${in}/new-york", match: "*.csv" } }
  - { name: decode-new-york, decode: { format: freeswitch, timezone: America/New_York } }
  - { name: from-freeswitch, script: freeswitch.weir, routes: dedupe }

  - dedupe: { key: [id, pbx, leg], time: answered, window: 90d }
  - { name: rate, script: rate.weir, routes: [encode-calls, aggregate] }

  - { name: encode-calls, encode: csv }
  - { name: calls, write: "${out}/calls" }

  # Invoices go by the reseller's own calendar, and wait two days for late files.
  - aggregate:
      key: [customer]
      time: answered
      window: month
      timezone: Europe/London
      grace: 2d
      fields: { calls: count, cost: sum(cost), price: sum(price), margin: sum(margin) }
  - { name: encode-months, encode: csv }
  - { name: months, write: "${out}/months" }
