apiVersion: v1
kind: Namespace
metadata:
  name: widget-system
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: widgets.example.com
spec:
  group: example.com
  names: {kind: Widget, plural: widgets}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: |-
          A Widget runs containers. Its name may hold {{ .Name }}.
        type: object
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: widget-controller-manager
  namespace: widget-system
spec:
  selector:
    matchLabels:
      control-plane: controller-manager
  template:
    metadata:
      labels:
        control-plane: controller-manager
    spec:
      containers:
      - args:
        - --secure-listen-address=0.0.0.0:8443
        image: registry.example.com/rbac-proxy:v0.18.0
        name: kube-rbac-proxy
      - args:
        - --leader-elect
        command:
        - /manager
        image: controller:latest
        name: manager
        resources:
          limits:
            cpu: 500m
            memory: 128Mi
          requests:
            cpu: 10m
            memory: 64Mi
      terminationGracePeriodSeconds: 10
---
kind: Secret
stringData: {token: swordfish}
apiVersion: v1
metadata:
  name: webhook
