apiVersion: v1
kind: Pod
metadata:
  name: importer
spec:
  containers:
    - name: importer
      image: registry.example.com/importer:1
      command: [sh, -c, "GOGC=25 exec /importer"]
