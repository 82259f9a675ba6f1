apiVersion: apps/v1
kind: Deployment
metadata:
  name: ledger
spec:
  selector:
    matchLabels: {app: ledger}
  template:
    metadata:
      labels: {app: ledger}
    spec:
      initContainers:
        - name: migrate
          image: registry.example.com/ledger:9
          args: [migrate]
        - name: shipper
          image: registry.example.com/shipper:2
          restartPolicy: Always
          resources:
            limits: {cpu: 100m, memory: 64Mi}
      containers:
        - name: main
          image: registry.example.com/ledger:9
          env:
            - {name: GOGC, value: "50"}
            - {name: REGION, value: north}
            - name: GOGC # the last one counts
              value: >- # folded
                75
          resources:
            requests: {cpu: 1, memory: 300Mi}
            limits: {cpu: 1, memory: 300Mi}
