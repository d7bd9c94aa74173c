vars:
  rates: ../../rates-fixed.csv
