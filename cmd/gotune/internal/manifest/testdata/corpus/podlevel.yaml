---
apiVersion: v1
kind: Pod
metadata:
  name: shared
spec:
  resources:
    limits:
      cpu: "2"
      memory: 1Gi
  containers:
  - name: cache
    image: !!str registry.example.com/cache:1
    env:
    ports:
    - containerPort: 11211
