apiVersion: v1
kind: Pod
metadata:
  name: pipeline
spec:
  containers:
    - name: reader
      image: registry.example.com/reader:1
      env: &env
        - name: GOGC
          value: &percent "200"
      resources: &small
        limits: &limits
          cpu: 1
          memory: 512Mi
    - name: writer
      image: registry.example.com/writer:1
      env: *env
      resources: *small
    - name: packer
      image: registry.example.com/packer:1
      env:
        - name: GOGC
          value: *percent
      resources: *small # like the others
