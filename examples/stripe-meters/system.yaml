connections:
  # The service itself is at https://api.stripe.com/v1/billing/meter_events.
  billing: { url: "http://127.0.0.1:12111/v1/billing/meter_events", secret: { env: STRIPE_API_KEY } }
