# Keys that are given with nothing in them, which JSON encoders omit in different ways.
pipelines:
  - match: {source: a, host: [], labels: {env: []}}
    container: false
    routes: []
    steps:
      - json: {as_is: false}
      - logfmt:
      - level: {map: {}}
      - set: {a: '', b: 0, c: false, d: 1.10, e: 007}
  - match: {host: [], labels: {}}
    max_index_values: 0
    steps: []
