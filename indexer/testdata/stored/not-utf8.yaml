# The test sets RULES_TEXT to bytes that are not UTF-8.
pipelines:
  - match: {labels: {env: '<${RULES_TEXT}>'}}
    steps:
      - set: {a: "${RULES_TEXT}\u2028\"&"}
      - level: {field: a, map: {z: '${RULES_TEXT}'}}
