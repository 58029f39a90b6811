<configuration>
  <property name="layout" value="%d %p %m%n%ex"/>
  <appender name="index" class="ch.qos.logback.core.rolling.RollingFileAppender">
    <file>index/app.log</file>
    <encoder><pattern>${layout}</pattern></encoder>
    <rollingPolicy class="ch.qos.logback.core.rolling.FixedWindowRollingPolicy">
      <fileNamePattern>index/app.%i.log</fileNamePattern>
      <maxIndex>20</maxIndex>
    </rollingPolicy>
    <triggeringPolicy class="ch.qos.logback.core.rolling.SizeBasedTriggeringPolicy">
      <maxFileSize>4KB</maxFileSize>
      <checkIncrement>0</checkIncrement>
    </triggeringPolicy>
  </appender>
  <logger name="index"><appender-ref ref="index"/></logger>
  <appender name="shifting" class="ch.qos.logback.core.rolling.RollingFileAppender">
    <file>shifting/app.log</file>
    <encoder><pattern>${layout}</pattern></encoder>
    <rollingPolicy class="ch.qos.logback.core.rolling.FixedWindowRollingPolicy">
      <fileNamePattern>shifting/app.%i.log.zip</fileNamePattern>
      <maxIndex>20</maxIndex>
    </rollingPolicy>
    <triggeringPolicy class="ch.qos.logback.core.rolling.SizeBasedTriggeringPolicy">
      <maxFileSize>4KB</maxFileSize>
      <checkIncrement>0</checkIncrement>
    </triggeringPolicy>
  </appender>
  <logger name="shifting"><appender-ref ref="shifting"/></logger>
  <appender name="gz" class="ch.qos.logback.core.rolling.RollingFileAppender">
    <file>gz/app.log</file>
    <encoder><pattern>${layout}</pattern></encoder>
    <rollingPolicy class="ch.qos.logback.core.rolling.SizeAndTimeBasedRollingPolicy">
      <fileNamePattern>gz/app.%d{yyyy-MM-dd}.%i.log.gz</fileNamePattern>
      <maxFileSize>4KB</maxFileSize>
    </rollingPolicy>
  </appender>
  <logger name="gz"><appender-ref ref="gz"/></logger>
  <appender name="zip" class="ch.qos.logback.core.rolling.RollingFileAppender">
    <file>zip/app.log</file>
    <encoder><pattern>${layout}</pattern></encoder>
    <rollingPolicy class="ch.qos.logback.core.rolling.SizeAndTimeBasedRollingPolicy">
      <fileNamePattern>zip/app-%d{yyyy-MM-dd}.%i.zip</fileNamePattern>
      <maxFileSize>4KB</maxFileSize>
    </rollingPolicy>
  </appender>
  <logger name="zip"><appender-ref ref="zip"/></logger>
</configuration>
