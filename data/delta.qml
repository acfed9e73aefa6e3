<!DOCTYPE qgis PUBLIC 'http://mrcc.com/qgis.dtd' 'SYSTEM'>
<!-- A delta of polygons by its kinds, in the colours of driver/ogr/style.h. -->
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
      <symbol name="0" type="fill">
        <layer class="SimpleFill">
          <Option type="Map">
            <Option type="QString" name="color" value="0,114,178,153"/>
            <Option type="QString" name="outline_color" value="0,114,178,255"/>
            <Option type="QString" name="outline_width" value="0.5"/>
          </Option>
        </layer>
      </symbol>
      <symbol name="1" type="fill">
        <layer class="SimpleFill">
          <Option type="Map">
            <Option type="QString" name="color" value="201,133,0,153"/>
            <Option type="QString" name="outline_color" value="201,133,0,255"/>
            <Option type="QString" name="outline_width" value="0.5"/>
          </Option>
        </layer>
      </symbol>
      <symbol name="2" type="fill">
        <layer class="SimpleFill">
          <Option type="Map">
            <Option type="QString" name="color" value="153,0,34,153"/>
            <Option type="QString" name="outline_color" value="153,0,34,255"/>
            <Option type="QString" name="outline_width" value="0.5"/>
          </Option>
        </layer>
      </symbol>
      <symbol name="3" type="fill">
        <layer class="SimpleFill">
          <Option type="Map">
            <Option type="QString" name="color" value="51,34,136,153"/>
            <Option type="QString" name="outline_color" value="51,34,136,255"/>
            <Option type="QString" name="outline_width" value="0.5"/>
          </Option>
        </layer>
      </symbol>
      <symbol name="4" type="fill">
        <layer class="SimpleFill">
          <Option type="Map">
            <Option type="QString" name="color" value="144,144,144,153"/>
            <Option type="QString" name="outline_color" value="144,144,144,255"/>
            <Option type="QString" name="outline_width" value="0.5"/>
          </Option>
        </layer>
      </symbol>
    </symbols>
  </renderer-v2>
  <layerGeometryType>2</layerGeometryType>
</qgis>
