connections:
  # The service itself is at /api/v1/events of your installation.
  billing: { url: "http://127.0.0.1:8888/api/v1/events", secret: { env: OPENMETER_TOKEN } }
