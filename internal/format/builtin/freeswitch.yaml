# Master.csv, as FreeSWITCH's mod_cdr_csv writes it with its default template, example.
kind: delimited
trace: uuid
personal: [caller_id_name, caller_id_number, destination_number]
quotes: always
multiline: false

records:
  FreeSWITCH:
    fields:
      caller_id_name: string
      caller_id_number:
        refuse: &spoilt
          pattern: '[+-]?\d([.,]\d*)?[eE]\+\d+'
          message: is in scientific notation, so it has lost digits; keep the column as text in a spreadsheet
      destination_number: { refuse: *spoilt }
      context: string
      start_stamp: time
      answer_stamp: time?
      end_stamp: time
      duration: int
      billsec: int
      hangup_cause:
        match: { pattern: '[A-Z0-9_]+', message: is no cause such as NORMAL_CLEARING }
      # An empty one is absent, or such calls would all be duplicates of each other.
      uuid: string?
      bleg_uuid: string
      accountcode: string
      read_codec: string
      write_codec: string
