apiVersion: apps/v1
kind: Deployment
metadata:
  name: indexer
spec:
  template:
    spec:
      containers:
        - name: indexer
          image: registry.example.com/indexer:1.4
          env:
            - name: GOGC
              value: "100"
