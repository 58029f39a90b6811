pipelines: []
