kind: ber
module: records.asn
type: GPRSRecord

convert:
  tbcd: [IMSI]
  address: [MSISDN]
  timestamp: [TimeStamp]
  unsigned: [ChargingID]
