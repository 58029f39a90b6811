labels: {env: test}
