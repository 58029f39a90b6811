<Configuration>
  <Properties>
    <Property name="layout">%d %p %m%n%ex</Property>
  </Properties>
  <Appenders>
    <RollingFile name="index" fileName="index/app.log" filePattern="index/app.log.%i">
      <PatternLayout pattern="${layout}"/>
      <SizeBasedTriggeringPolicy size="4 KB"/>
      <DefaultRolloverStrategy max="100"/>
    </RollingFile>
    <RollingFile name="shifting" fileName="shifting/app.log" filePattern="shifting/app-%i.log.gz">
      <PatternLayout pattern="${layout}"/>
      <SizeBasedTriggeringPolicy size="4 KB"/>
      <DefaultRolloverStrategy max="100" fileIndex="min"/>
    </RollingFile>
    <RollingFile name="gz" fileName="gz/app.log" filePattern="gz/app-%d{yyyy-MM-dd}-%i.log.gz">
      <PatternLayout pattern="${layout}"/>
      <Policies><TimeBasedTriggeringPolicy/><SizeBasedTriggeringPolicy size="4 KB"/></Policies>
      <DefaultRolloverStrategy max="100"/>
    </RollingFile>
    <RollingFile name="zip" fileName="zip/app.log" filePattern="zip/app.%d{yyyy-MM-dd}.%i.log.zip">
      <PatternLayout pattern="${layout}"/>
      <Policies><TimeBasedTriggeringPolicy/><SizeBasedTriggeringPolicy size="4 KB"/></Policies>
      <DefaultRolloverStrategy fileIndex="nomax"/>
    </RollingFile>
    <RollingFile name="monthly" fileName="monthly/app.log" filePattern="monthly/$${date:yyyy-MM}/app-%d{MM-dd-yyyy}-%i.log.gz">
      <PatternLayout pattern="${layout}"/>
      <Policies><TimeBasedTriggeringPolicy/><SizeBasedTriggeringPolicy size="4 KB"/></Policies>
      <DefaultRolloverStrategy max="100"/>
    </RollingFile>
  </Appenders>
  <Loggers>
    <Logger name="index"><AppenderRef ref="index"/></Logger>
    <Logger name="shifting"><AppenderRef ref="shifting"/></Logger>
    <Logger name="gz"><AppenderRef ref="gz"/></Logger>
    <Logger name="zip"><AppenderRef ref="zip"/></Logger>
    <Logger name="monthly"><AppenderRef ref="monthly"/></Logger>
    <Root level="error"/>
  </Loggers>
</Configuration>
