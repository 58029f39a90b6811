# Text that JSON encoders write in different ways. The test sets RULES_TEXT to bytes that are not UTF-8.
pipelines:
  - match: {source: ['é*', 日志], labels: {"\U0001F600": a, "\uFF5E": b, z: c, Z: d, '<&>': e}}
    keep: {contains: ['<a href="/x?a=1&b=2">', "line\u2028paragraph\u2029", "\0\b\f\t\n\r\e\x7f\x85\xa0", '\ufffd\', "\uFFFD\uFEFF"]}
    drop: {regex: '(?P<n>\d+) < \d+ && ü'}
    steps:
      - set: {note: "a\u2028<b> & \U0001F600"}
  - keep: {contains: ['${RULES_TEXT}']}
