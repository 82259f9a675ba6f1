apiVersion: v1
kind: Pod
metadata:
  name: preview
spec:
  containers:
    - name: preview
      image: ${IMAGE}
      resources:
        limits:
          memory: ${MEMORY}
