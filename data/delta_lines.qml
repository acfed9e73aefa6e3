<!DOCTYPE qgis PUBLIC 'http://mrcc.com/qgis.dtd' 'SYSTEM'>
<!-- A delta of lines by its kinds, in the colours of driver/ogr/style.h. -->
<qgis version="3.22.0" styleCategories="Symbology">
  <renderer-v2 type="categorizedSymbol" attr="delta_kind">
    <categories>
      <category value="inserted" label="inserted" symbol="0" render="true"/>
      <category value="updated" label="updated" symbol="1" render="true"/>
      <category value="deleted" label="deleted" symbol="2" render="true"/>
      <category value="rehashed" label="rehashed" symbol="3" render="true"/>
      <category value="unchanged" label="unchanged" symbol="4" render="true"/>
    </categories>
    <symbols>
      <symbol name="0" type="line">
        <layer class="SimpleLine">
          <Option type="Map">
            <Option type="QString" name="line_color" value="0,114,178,255"/>
            <Option type="QString" name="line_width" value="0.5"/>
          </Option>
        </layer>
      </symbol>
      <symbol name="1" type="line">
        <layer class="SimpleLine">
          <Option type="Map">
            <Option type="QString" name="line_color" value="201,133,0,255"/>
            <Option type="QString" name="line_width" value="0.5"/>
          </Option>
        </layer>
      </symbol>
      <symbol name="2" type="line">
        <layer class="SimpleLine">
          <Option type="Map">
            <Option type="QString" name="line_color" value="153,0,34,255"/>
            <Option type="QString" name="line_width" value="0.5"/>
          </Option>
        </layer>
      </symbol>
      <symbol name="3" type="line">
        <layer class="SimpleLine">
          <Option type="Map">
            <Option type="QString" name="line_color" value="51,34,136,255"/>
            <Option type="QString" name="line_width" value="0.5"/>
          </Option>
        </layer>
      </symbol>
      <symbol name="4" type="line">
        <layer class="SimpleLine">
          <Option type="Map">
            <Option type="QString" name="line_color" value="144,144,144,255"/>
            <Option type="QString" name="line_width" value="0.5"/>
          </Option>
        </layer>
      </symbol>
    </symbols>
  </renderer-v2>
  <layerGeometryType>1</layerGeometryType>
</qgis>
