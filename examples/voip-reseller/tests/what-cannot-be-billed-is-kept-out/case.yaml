vars:
  prices: ../../prices-fixed.csv
