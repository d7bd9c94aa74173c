tables:
  subscribers: subscribers.csv
  subscriptions: subscriptions.csv
  topups: topups.csv
