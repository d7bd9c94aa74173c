name: meters
vars: { limit: 5000 }
agents:
  - simulate: [2026-03-01]
  - decode: { format: csv, type: Reading }
  - filter: "!isTestMeter(meter)"
  - calibrate: { factor: 10, limit: "${limit}" }
  - accumulate
  - drop: out
