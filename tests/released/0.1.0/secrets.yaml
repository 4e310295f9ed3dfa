apiVersion: v1
data:
  key: ei6nqdCGtad/sH/WZgt+QGT0eT/WP5IhOYdPnpqHPko=
kind: Secret
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
    meta.helm.sh/release-name: muster
    meta.helm.sh/release-namespace: muster-system
  creationTimestamp: '2026-12-29T06:48:57Z'
  labels:
    app.kubernetes.io/instance: muster
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: muster
    app.kubernetes.io/version: '0.1.0'
  name: muster-seal
  namespace: muster-system
  uid: '416c274b-4e46-443f-9e92-2571fc63c578'
type: Opaque
