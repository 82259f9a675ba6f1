# The storefront's API. Owned by the checkout team.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
  namespace: shop
  labels:
    app.kubernetes.io/name: api
spec:
  replicas: 3
  selector:
    matchLabels:
      app.kubernetes.io/name: api
  template:
    metadata:
      labels:
        app.kubernetes.io/name: api
    spec:
      containers:
        - name: server
          image: registry.example.com/shop/api:1.14.2
          args: ["--listen=:8080", "--db-password", "hunter2"]
          env:
            - name: GOGC
              value: "150" # raised for the spring sale
            - name: DB_PASSWORD
              value: hunter2
            # - name: OLD_TOKEN
            #   value: swordfish
            - name: LOG_LEVEL
              value: info
          resources:
            requests:
              cpu: 250m
              memory: 384Mi
            limits:
              cpu: 1500m
              memory: 512Mi   # see the capacity sheet
        - name: envoy
          image: envoyproxy/envoy:v1.31.0
          resources:
            limits:
              cpu: 200m
              memory: 128Mi
