# The call detail records of Cisco Unified Communications Manager. Its versions differ in
# their columns, so these are found by name, and those on media and codecs are left out.
kind: delimited
trace: globalCallID_callId
personal: [callingPartyNumber, callingPartyUnicodeLoginUserID, originalCalledPartyNumber, finalCalledPartyNumber, finalCalledPartyUnicodeLoginUserID,
  lastRedirectDn, outpulsedCallingPartyNumber, outpulsedCalledPartyNumber, origIpAddr, destIpAddr, origIpv4v6Addr, destIpv4v6Addr,
  origDeviceName, destDeviceName, authorizationCodeValue]
column_names: required
# The second line gives each column's SQL type.
ignore: '(?i)("?(INTEGER|UNIQUEIDENTIFIER|VARCHAR\(\d+\))"?[,;\t|]?)+'
time_layout: unix

records:
  CUCM:
    fields:
      cdrRecordType: int
      globalCallID_callManagerId: int
      globalCallID_callId: int
      origLegCallIdentifier: int
      dateTimeOrigination: time
      origNodeId: int?
      origSpan: int?
      origIpAddr: int?
      callingPartyNumber:
        refuse: &spoilt
          pattern: '[+-]?\d([.,]\d*)?[eE]\+\d+'
          message: is in scientific notation, so it has lost digits; keep the column as text in a spreadsheet
      callingPartyUnicodeLoginUserID: string?
      origCause_location: int?
      origCause_value: int?
      destLegIdentifier: int?
      destNodeId: int?
      destSpan: int?
      destIpAddr: int?
      originalCalledPartyNumber: { refuse: *spoilt }
      finalCalledPartyNumber: { refuse: *spoilt }
      finalCalledPartyUnicodeLoginUserID: string?
      destCause_location: int?
      destCause_value: int?
      # 0 is a call that was never connected.
      dateTimeConnect: { type: time?, absent: "0" }
      dateTimeDisconnect: { type: time?, absent: "0" }
      lastRedirectDn: string?
      pkid: string
      originalCalledPartyNumberPartition: string?
      callingPartyNumberPartition: string?
      finalCalledPartyNumberPartition: string?
      lastRedirectDnPartition: string?
      duration: int
      origDeviceName: string?
      destDeviceName: string?
      origCallTerminationOnBehalfOf: int?
      destCallTerminationOnBehalfOf: int?
      origCalledPartyRedirectOnBehalfOf: int?
      lastRedirectRedirectOnBehalfOf: int?
      origCalledPartyRedirectReason: int?
      lastRedirectRedirectReason: int?
      destConversationId: int?
      globalCallId_ClusterID: string?
      joinOnBehalfOf: int?
      comment: string?
      authCodeDescription: string?
      authorizationLevel: int?
      clientMatterCode: string?
      authorizationCodeValue: string?
      outpulsedCallingPartyNumber: string?
      outpulsedCalledPartyNumber: string?
      origIpv4v6Addr: string?
      destIpv4v6Addr: string?
      huntPilotPartition: string?
      huntPilotDN: string?
      IncomingICID: string?
      OutgoingICID: string?
      wasCallQueued: int?
      totalWaitTimeInQueue: int?
      callingPartyNumber_uri: string?
      originalCalledPartyNumber_uri: string?
      finalCalledPartyNumber_uri: string?
      mobileCallingPartyNumber: string?
      finalMobileCalledPartyNumber: string?
      origMobileCallDuration: int?
      destMobileCallDuration: int?
