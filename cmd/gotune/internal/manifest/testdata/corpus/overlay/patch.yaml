apiVersion: apps/v1
kind: Deployment
metadata:
  name: cart
spec:
  template:
    spec:
      containers:
        - name: cart
          resources:
            limits:
              cpu: 2
              memory: 1Gi
