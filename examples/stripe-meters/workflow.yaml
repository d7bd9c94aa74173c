# Sends usage to Stripe as meter events. Stripe takes none that is over 35 days old, so give the sample
# new times. Put Stripe's URL in system.yaml, and then, in this folder:
#
#   STRIPE_API_KEY=... weir run . --system system.yaml
name: stripe-meters

vars:
  in: sample

types:
  Use: { id: string, customer: string, meter: string, time: time, units: int }

agents:
  - disk: ${in}
  - decode: { format: csv, type: Use }
  - dedupe: { key: [id], time: time, window: 35d }
  - post:
      connection: billing
      body: form
      # No Idempotency-Key: under one, Stripe repeats its first answer for a day, even a 500.
      id: identifier
      fields:
        event_name: meter
        timestamp: unix(time)
        payload.stripe_customer_id: customer
        payload.value: units
      headers: { Stripe-Version: 2025-04-30.basil }
      # Stripe refuses an identifier that it has, and promises to know it for 24 hours.
      duplicate: An event already exists with identifier
      window: 23h
