# Master.csv, as Asterisk's cdr_csv writes it.
kind: delimited
trace: uniqueid
personal: [src, dst, clid, channel, dstchannel, lastdata, userfield]
multiline: false

records:
  Asterisk:
    fields:
      accountcode: string
      src:
        refuse: &spoilt
          pattern: '[+-]?\d([.,]\d*)?[eE]\+\d+'
          message: is in scientific notation, so it has lost digits; keep the column as text in a spreadsheet
      dst: { refuse: *spoilt }
      dcontext: string
      clid: string
      channel: string
      dstchannel: string
      lastapp: string
      lastdata: string
      # The cdr table of a database has only calldate.
      start: { type: time, aliases: [calldate] }
      answer:
        type: time?
        otherwise: { value: start + duration - billsec, when: { disposition: ANSWERED } }
      end: { type: time, otherwise: start + duration }
      duration: int
      billsec: int
      disposition:
        refuse:
          - { pattern: '[\s\v\x85\pZ].*', message: &spaces has spaces round it; remove them }
          - { pattern: '.*[\s\v\x85\pZ]', message: *spaces }
      amaflags: string
      # An empty one is absent, or such calls would all be duplicates of each other.
      uniqueid:
        type: string?
        refuse:
          - *spoilt
          # Apart, each of these is ruled out at a glance.
          - pattern: '1\d{9}'
            message: &number was saved as a number, so it is no longer the call's ID; keep the column as text in a spreadsheet
          - { pattern: '1\d{9},\d+', message: *number }
          - { pattern: '1(\D\d{3}){3}([.,]\d+)?', message: *number }
      userfield: { type: string?, keep_empty: true }
      peeraccount: { type: string?, keep_empty: true }
      linkedid: { type: string?, keep_empty: true }
      sequence: int?

    positions:
      # cdr_custom writes a file of the same name in an order of its own.
      refuse:
        accountcode: { pattern: '.* <.*>', message: is a caller ID }
      match:
        amaflags:
          pattern: '\s*(DOCUMENTATION|BILLING|OMIT|DEFAULT|Unknown|[0-3]?)\s*'
          message: is not DOCUMENTATION, BILLING or OMIT

      # The settings loguniqueid, loguserfield and newcdrcolumns add one, one and three columns.
      layouts:
        - without: [uniqueid, userfield, peeraccount, linkedid, sequence]
        - without: [userfield, peeraccount, linkedid, sequence]
          match: { uniqueid: &id '(.*-)?\d{9,}\.\d+' }
        - without: [uniqueid, peeraccount, linkedid, sequence]
        - without: [peeraccount, linkedid, sequence]
          refuse: { userfield: *id }
        - without: [peeraccount, linkedid, sequence]
          match:
            uniqueid: { pattern: *id, message: has a uniqueid in the column after it }
        - without: [uniqueid, userfield]
          refuse:
            peeraccount: { pattern: *id, message: 'is a uniqueid, perhaps since the row ends in a separator' }
        - without: [userfield]
          match: { uniqueid: *id }
        - without: [uniqueid]
