---
# Source: ingress/templates/serviceaccount.yaml
---
# Source: ingress/templates/daemonset.yaml
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: ingress
spec:
  selector:
    matchLabels: {app: ingress}
  template:
    metadata:
      labels: {app: ingress}
      annotations:
        vault.hashicorp.com/agent-inject-template-db: |
          {{- with secret "database/creds/ingress" -}}
          {{ .Data.username }}
          {{- end }}
    spec:
      containers:
      - image: registry.example.com/ingress@sha256:0000000000000000000000000000000000000000000000000000000000000000
        name: ingress
        resources:
          limits:
            cpu: "2.5"
            memory: 1G
        env:
          - name: GOMAXPROCS
            valueFrom:
              resourceFieldRef:
                resource: limits.cpu
                divisor: '1'
          - valueFrom:
              resourceFieldRef:
                resource: limits.memory
                divisor: '0'
            name: GOMEMLIMIT
