apiVersion: v2
name: muster
description: A gang scheduler for Kubernetes GPU clusters
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.33.0-0"
keywords: [scheduler, gang-scheduling, gpu]
