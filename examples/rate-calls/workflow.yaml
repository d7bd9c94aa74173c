# Rates the calls in Asterisk's Master.csv against a deck of prefixes.
name: rate-calls

vars:
  in: samples
  out: out
  rates: rates.csv
  timezone: Europe/London

types:
  RatedCall:
    id: string
    account: string
    caller: string
    callee: string
    start_utc: time
    billed_seconds: int
    destination: string
    charge: decimal(4)

# What weir rerate negates when it reverses a call.
amounts: [billed_seconds, charge]
personal: [caller, callee] # which viewers do not see

tables:
  rates:
    file: ${rates}
    prefix: prefix
    columns:
      prefix: string
      destination: string
      rate: decimal # a minute
      initial: int # seconds that every call pays for
      increment: int # seconds in each step after those

agents:
  # A file that arrives twice is read twice, so its calls show as duplicates.
  - disk: { dir: "${in}", match: "*.csv", copies: read }
  - decode: { format: asterisk, timezone: "${timezone}" }
  # Up to four signs are an extension, a feature code such as *97 or an emergency number, and cost nothing.
  - filter: disposition == "ANSWERED" && billsec > 0 && len(dst) > 4
  # The legs of a transferred call share a uniqueid, so that alone is no key.
  - dedupe: { key: [uniqueid, dstchannel, start], time: start, window: 30d }
  - script: rate.weir
  - encode: { format: csv }
  - write: { dir: "${out}" }
