# Java services that write one GB2312 file each, such as /home/log/visualops/Billing.log.
# Their agent names the source and how its files are written:
#
#   sources:
#     - {name: apps, paths: [/home/log/visualops/*.log], encoding: gb2312, timezone: Asia/Shanghai}
#
# Every document also gets host.name, host.ip, log.file.path, log.file.id, log.offset and event.created.
kafka:
  brokers: ["${BROKER:-127.0.0.1:9092}"]
elasticsearch:
  urls: ["${ELASTICSEARCH:-http://127.0.0.1:9200}"]
pipelines:
  - match: {source: apps}
    path_fields: '/(?P<tag>[A-Za-z][\w-]*)[^/]*\.log$'
    keep: {contains: ["[ERROR] ", "[WARN] ", "[INFO] "]}
    steps:
      # The layout also says where an event starts, so traces stay whole.
      - layout: '[%d{yyyy-MM-dd HH:mm:ss:SSS}] [%p] [%t] %c - %m%n'
      - lowercase: tag
      - rename: {process.thread.name: thread}
    index: 'vops-dev-{tag}-{yyyy.MM}'
    fallback_index: 'vops-dev-untagged-{yyyy.MM}'
