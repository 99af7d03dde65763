{{/* Short enough that a StatefulSet's name and a revision hash fit in a label. */}}
{{- define "holdfast.name" -}}
{{- $name := ternary .Release.Name (print .Release.Name "-holdfast") (contains "holdfast" .Release.Name) -}}
{{- if gt (len $name) 47 -}}
{{- printf "%s-%s" ($name | trunc 38 | trimSuffix "-") ($name | sha256sum | trunc 8) -}}
{{- else -}}
{{- $name -}}
{{- end -}}
{{- end }}

{{- define "holdfast.groups" -}}
{{- ternary .Values.cluster.groups 1 .Values.cluster.enabled | int -}}
{{- end }}

{{/* The domain of the pods' names. */}}
{{- define "holdfast.domain" -}}
{{ include "holdfast.name" . }}-pods.{{ .Release.Namespace }}.svc.{{ .Values.clusterDomain }}
{{- end }}

{{/* Every pod's client address, group by group, with commas. */}}
{{- define "holdfast.addresses" -}}
{{- $all := list -}}
{{- range $group := until (include "holdfast.groups" . | int) -}}
{{- range $member := until (int $.Values.members) -}}
{{- $all = append $all (printf "%s-g%d-%d.%s:6379" (include "holdfast.name" $) $group $member (include "holdfast.domain" $)) -}}
{{- end -}}
{{- end -}}
{{- join "," $all -}}
{{- end }}

{{- define "holdfast.secret" -}}
{{- .Values.auth.existingSecret | default (include "holdfast.name" .) -}}
{{- end }}

{{- define "holdfast.release" -}}
app.kubernetes.io/name: holdfast
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "holdfast.servers" -}}
{{ include "holdfast.release" . }}
app.kubernetes.io/component: server
{{- end }}

{{/* Takes a list of the root and the group's number. */}}
{{- define "holdfast.group" -}}
{{ include "holdfast.servers" (first .) }}
holdfast/group: {{ last . | quote }}
{{- end }}

{{- define "holdfast.proxies" -}}
{{ include "holdfast.release" . }}
app.kubernetes.io/component: proxy
{{- end }}

{{/* Takes a list of the root and what follows the release's name. */}}
{{- define "holdfast.metadata" -}}
{{- $root := first . -}}
name: {{ include "holdfast.name" $root }}{{ last . }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "holdfast.release" $root | nindent 2 }}
  app.kubernetes.io/managed-by: {{ $root.Release.Service }}
{{- end }}
