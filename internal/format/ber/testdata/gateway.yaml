kind: ber
module: charging
type: Record
override:
  GatewayRecord.vendorClass: "[253] INTEGER OPTIONAL"
convert:
  tbcd: [IMSI]
  address: [MSISDN]
  timestamp: [TimeStamp]
  ip: [IPBinaryAddress.v4, IPBinaryAddress.v6]
  unsigned: [GatewayRecord.chargingID]
