keep: {events: 36500d, closed_entries: 36500d, runs: 36500d, trails: 36500d, audits: 36500d}
