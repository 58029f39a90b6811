{path: /srv/Shop/a.log, labels: {env: test, site: hq}}
