kind: xml
record: "{http://example.com/wells}wells/well/reading"

fields:
  # What the elements above a reading say is carried down into it.
  operator: { from: wells, path: "@operator" }
  well_id: { from: well, path: "@uid" }
  well: { from: well, path: name }

  at: { type: time, path: "@at" }
  oil: decimal(3)
  oil_unit: { path: oil/@uom }
  pressure: int?
  flags: { type: list(string), path: flag }
