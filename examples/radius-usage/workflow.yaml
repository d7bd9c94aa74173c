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

agents:
  - radius: { listen: "${listen}", secret: { env: RADIUS_SECRET } }
  - decode: { format: jsonl, type: Accounting }
  - filter: status == "start" || status == "interim" || status == "stop"
  - dedupe: { key: [session_id, nas, status, time], time: time, window: 7d }

  - name: sessions
    aggregate:
      type: Session
      key: [nas, session_id, user]
      time: time
      script: counters.weir
      fields: { stopped: hasStopped, ended: max(time), bytes_in: bytesIn, bytes_out: bytesOut }
      close_when: stopped
      # A session whose Stop is lost ends a day after its last update.
      grace: 1d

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
