# Takes offline charging (Rf) from a mobile core, and writes a row for each accounting record.
# To take it from other machines, listen on their network, and name them under peers.
name: diameter-usage

vars:
  listen: 127.0.0.1:3868
  out: out

# A field has the name of its AVP. One that is a list may come any number of times.
types:
  Request:
    session_id: string
    accounting_record_number: int
    accounting_record_type: int
    time: time
    origin_host: string?
    user_name: string?
    accounting_input_octets: int?
    accounting_output_octets: int?
    service_information: Service?
  Service:
    subscription_id: list(Subscription)?
    ps_information: PacketService?
  Subscription: { subscription_id_type: int, subscription_id_data: string }
  PacketService:
    called_station_id: string?
    service_data_container: list(Volume)?
    traffic_data_volumes: list(Volume)?
  Volume: { accounting_input_octets: "int?", accounting_output_octets: "int?" }
  Usage:
    session_id: string
    record_number: int
    record_type: string
    time: time
    origin_host: string
    user_name: string
    msisdn: string
    imsi: string
    apn: string
    bytes_in: int
    bytes_out: int

agents:
  - diameter: { listen: "${listen}", type: Request }
  - script: usage.weir
  - encode: csv
    roll: { records: 100000, every: 2s }
  - write: ${out}
