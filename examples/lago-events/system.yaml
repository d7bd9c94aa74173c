connections:
  # The service itself is at https://api.getlago.com/api/v1/events/batch.
  billing: { url: "http://127.0.0.1:3000/api/v1/events/batch", secret: { env: LAGO_API_KEY } }
