<?xml version="1.0" encoding="UTF-8"?>
<wells xmlns="http://example.com/wells" operator="North Basin">
  <well uid="w-01">
    <name>Heather &amp; Gorse 1</name>
    <reading at="2026-03-27T06:00:00+01:00">
      <oil uom="m3">12.500</oil>
      <pressure uom="kPa">8410</pressure>
    </reading>
    <reading at="2026-03-27T07:00:00+01:00">
      <oil uom="m3">12.125</oil>
      <flag>estimated</flag>
      <flag>meter-fault</flag>
    </reading>
  </well>
  <well uid="w-02">
    <name><![CDATA[Tern <deep>]]></name>
    <reading at="2026-03-27T06:00:00Z">
      <oil uom="bbl">100</oil>
      <pressure uom="kPa">9120</pressure>
    </reading>
  </well>
</wells>
