namespace: shop
resources:
  - base.yaml
patches:
  - path: patch.yaml
