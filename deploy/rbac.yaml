# The least that "gotune tune --kube" needs, for a service account named gotune in one namespace:
#
#   kubectl apply --namespace NAMESPACE --filename deploy/rbac.yaml
#
# For a person or a group, change the binding's subject. The trials' own pods need no rights.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: gotune
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: gotune
rules:
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [create, list, delete]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  # Only to say why a pod does not start.
  - apiGroups: [""]
    resources: [events]
    verbs: [list]
  # Only for an experiment with secrets, or a service whose load has a body file or a targets file.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  # Only where the server's address has a path, as behind Rancher or Lens.
  - apiGroups: [""]
    resources: [pods]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: gotune
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: gotune
subjects:
  - kind: ServiceAccount
    name: gotune
