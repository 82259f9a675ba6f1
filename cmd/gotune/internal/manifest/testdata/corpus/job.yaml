apiVersion: batch/v1
kind: Job
metadata: {name: reindex}
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: reindex
        image: registry.example.com/reindex:3
        env: []   # filled in for each run
        resources: {}
