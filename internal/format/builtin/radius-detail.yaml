# The detail files in which FreeRADIUS keeps accounting requests. The attributes are
# those of RFC 2865, 2866 and 2869 that say who used what; all others are in other.
kind: keyvalue
trace: Acct-Session-Id
personal: [User-Name, Framed-IP-Address, Called-Station-Id, Calling-Station-Id, other]
title: received
time_layout: unix

records:
  RADIUS:
    fields:
      # In the server's own zone, which the file does not name. Timestamp is the same instant.
      received: string
      Acct-Status-Type: string?
      Acct-Session-Id: string?
      Acct-Unique-Session-Id: string?
      Acct-Multi-Session-Id: string?
      User-Name: string?
      NAS-IP-Address: ip?
      NAS-Identifier: string?
      NAS-Port: int?
      NAS-Port-Id: string?
      NAS-Port-Type: string?
      Service-Type: string?
      Framed-Protocol: string?
      Framed-IP-Address: ip?
      Called-Station-Id: string?
      Calling-Station-Id: string?
      Connect-Info: string?
      Acct-Authentic: string?
      Acct-Delay-Time: int?
      Acct-Session-Time: int?
      Acct-Input-Octets: int?
      Acct-Output-Octets: int?
      Acct-Input-Gigawords: int?
      Acct-Output-Gigawords: int?
      Acct-Input-Packets: int?
      Acct-Output-Packets: int?
      Acct-Terminate-Cause: string?
      # It ends in the abbreviation of a zone, which can mean several offsets.
      Event-Timestamp: string?
      Timestamp: time?
      other: "map(string, list(string))"
