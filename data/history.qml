<!DOCTYPE qgis PUBLIC 'http://mrcc.com/qgis.dtd' 'SYSTEM'>
<!-- Has the temporal controller show each version of HISTORY=YES from valid_from until just before valid_to. -->
<qgis version="3.22.0" styleCategories="Temporal">
  <temporal enabled="1" mode="2" limitMode="0" startField="valid_from" endField="valid_to" accumulate="0"/>
</qgis>
