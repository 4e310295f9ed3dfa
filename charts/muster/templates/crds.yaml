{{- /* Helm never upgrades what is in a chart's crds/ folder, so the CRDs are templates. */}}
{{- if .Values.crds.install }}
{{- range $path, $_ := .Files.Glob "files/*.yaml" }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- $_ := set $crd.metadata "labels" (include "muster.labels" $ | fromYaml) }}
{{- $_ := set $crd.metadata "annotations" (include "muster.keep" $ | fromYaml) }}
---
{{ toYaml $crd }}
{{- end }}
{{- end }}
