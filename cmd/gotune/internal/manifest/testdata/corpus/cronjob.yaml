apiVersion: batch/v1
kind: CronJob
metadata:
  name: nightly-report
spec:
  schedule: "17 3 * * *"
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: OnFailure
          containers:
            - name: report
              image: registry.example.com/report:7
              command:
                - /bin/sh
                - -c
                - |
                  # env:
                  set -eu

                  exec /report --since yesterday  # resources: none

          # volumes are added by the platform
