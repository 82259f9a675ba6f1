apiVersion: v1
kind: ConfigMap
metadata:
  name: runtime
data:
  GOGC: "80"
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: search
spec:
  selector:
    matchLabels: {app: search}
  template:
    metadata:
      labels: {app: search}
    spec:
      containers:
        - name: search
          image: registry.example.com/search:4
          envFrom:
            - configMapRef:
                name: runtime
            - secretRef:
                name: search-keys
          env:
            - name: GOMEMLIMIT
              valueFrom:
                configMapKeyRef:
                  name: sizes
                  key: search
          resources:
            limits:
              memory: 1Gi
...
