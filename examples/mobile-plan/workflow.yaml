# Counts mobile data against each subscriber's bundle, prices the excess, and alerts at 80% and 100%.
name: mobile-plan

vars:
  in: samples
  out: out

types:
  Usage: { id: string, subscriber: string, start: time, mb: int }
  Charge:
    id: string
    subscriber: string
    cycle: string # its first day
    mb: int
    included: int
    excess: int
    charge: decimal(2)
    adjustment: bool

# What weir rerate negates when it reverses a charge.
amounts: [mb, included, excess, charge]

tables:
  subscribers:
    file: subscribers.csv
    keys: [subscriber]
    columns: { subscriber: string, cycle_day: int }
  subscriptions: # each row holds until the subscriber's next
    file: subscriptions.csv
    keys: [subscriber]
    valid_from: from
    timezone: Europe/London
    columns: { subscriber: string, from: time, plan: string }
  plans:
    file: plans.csv
    keys: [plan]
    valid_from: from
    timezone: Europe/London
    columns: { plan: string, from: time, mb: int, per_mb: decimal(2) }
  topups:
    file: topups.csv
    keys: [subscriber]
    several: true
    valid_from: bought
    valid_to: expires
    timezone: Europe/London
    reload: 1m
    columns: { subscriber: string, bought: time, expires: time, mb: int }

agents:
  - disk: { dir: "${in}", match: "*.csv" }
  - decode: { format: csv, type: Usage }
  - dedupe: { key: [id], time: start, window: 100d }

  - allowance:
      key: [subscriber]
      time: start
      window: month
      timezone: Europe/London
      use: mb
      script: plan.weir
      cycle_day: cycleDay
      grant: bundle
      rollover: 1
      topups: topups
      topup_amount: mb
      thresholds: [80, 100]
    routes: { out: price, thresholds: encode-alerts }

  - { name: price, script: price.weir }
  - { name: encode-charges, encode: csv }
  - { name: charges, write: "${out}/charges" }

  - { name: encode-alerts, encode: jsonl }
  - { name: alerts, write: "${out}/alerts" }
