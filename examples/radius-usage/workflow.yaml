# Turns RADIUS accounting into each subscriber's bytes per day. Bytes count on the day of the update that
# reports them. In this folder:
#
#   RADIUS_SECRET=testing123 weir run .
#   radclient -f sample.txt 127.0.0.1:1813 acct testing123
name: radius-usage

vars:
  listen: 127.0.0.1:1813
  out: out
  timezone: Europe/London

types:
  Accounting:
    status: string
    session_id: string?
    user: string?
    nas: string
    time: time
    session_time: int?
    input_octets: int?
    input_gigawords: int?
    output_octets: int?
    output_gigawords: int?
  Session: # as far as its records have been read
    bytes_in: int
    bytes_out: int
    seconds: int
    read: time # that of its latest counters
    started: bool # a Start has come since
    stopped: bool
  Usage: { user: string, ended: time, bytes_in: int, bytes_out: int } # since the update before

agents:
  - radius: { listen: "${listen}", secret: { env: RADIUS_SECRET } }
  - decode: { format: jsonl, type: Accounting }
  - filter: status == "start" || status == "interim" || status == "stop"
  - dedupe: { key: [session_id, nas, status, time], time: time, window: 7d }

  # The user is no part of the key, since an update need not name one. increase() would not do: it takes
  # a first reading for a baseline, and cannot tell a wrap from a new session or an update that is out of date.
  - name: sessions
    aggregate:
      type: SessionID
      key: [nas, session_id]
      time: time
      script: counters.weir
      fields: { stopped: hasStopped, began: min(time), ended: max(time), bytes_in: bytesIn, bytes_out: bytesOut }
      # A session waits at most 30 minutes for records that are out of order, which is within the hour
      # that a day waits. Once it has closed, each update passes on its bytes at once, as an adjustment.
      close_when: stopped || between(began, ended) >= 15*minute
      grace: 15m
  - { name: users, script: users.weir }

  - name: days
    aggregate:
      type: DailyUsage
      key: [user]
      time: ended
      window: day
      timezone: ${timezone}
      fields: { bytes_in: sum(bytes_in), bytes_out: sum(bytes_out) }

  - encode: csv
  - write: ${out}
