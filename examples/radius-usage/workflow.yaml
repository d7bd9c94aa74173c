# Turns RADIUS accounting into each subscriber's bytes per day. A session counts on the day it ends.
# In this folder:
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
    user: string
    bytes_in: int
    bytes_out: int
    seconds: int
    read: time # that of its latest counters
    started: bool # a Start has come since
    stopped: bool
  Usage: { user: string, ended: time, bytes_in: int, bytes_out: int }

agents:
  - radius: { listen: "${listen}", secret: { env: RADIUS_SECRET } }
  - decode: { format: jsonl, type: Accounting }
  - filter: status == "start" || status == "interim" || status == "stop"
  - dedupe: { key: [session_id, nas, status, time], time: time, window: 7d }

  # The user is no part of the key, since an update need not name one.
  - name: sessions
    aggregate:
      type: SessionID
      key: [nas, session_id]
      time: time
      script: counters.weir
      fields: { stopped: hasStopped, ended: max(time), bytes_in: bytesIn, bytes_out: bytesOut }
      close_when: stopped
      # A session whose Stop is lost ends a day after its last update.
      grace: 1d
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
