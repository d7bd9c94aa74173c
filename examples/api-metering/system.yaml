connections:
  billing: { url: "postgres://localhost/metering", secret: { env: PGPASSWORD } }
