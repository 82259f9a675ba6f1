apiVersion: v1
items:
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    annotations:
      description: Sends the mail of the whole shop, and is folded by kubectl because
        this line is long. Größe ✓
    creationTimestamp: null
    name: mailer
  spec:
    selector:
      matchLabels:
        app: mailer
    template:
      metadata:
        labels:
          app: mailer
      spec:
        containers:
        - image: registry.example.com/mailer:5
          name: mailer
          resources:
            limits:
              memory: 1288490188800m
- data: {a: c3dvcmRmaXNo}
  apiVersion: v1
  kind: Secret
  metadata:
    name: smtp
kind: List
metadata:
  resourceVersion: ""
