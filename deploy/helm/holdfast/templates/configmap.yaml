{{- $mode := ternary "cluster" "group" .Values.cluster.enabled }}
{{- $tls := ternary "off" "on" (empty .Values.tls.existingSecret) }}
{{- $groups := include "holdfast.groups" . | int }}
{{- $members := int .Values.members }}
{{- with (lookup "v1" "ConfigMap" .Release.Namespace (include "holdfast.name" .)).data }}
{{- if ne .mode $mode }}
{{- fail (printf "this release is a %s, and cluster.enabled cannot change: install another and move the data" .mode) }}
{{- end }}
{{- if ne .tls $tls }}
{{- fail (printf "this release has TLS %s, and pods with and without it cannot form a group: see docs/kubernetes.md" .tls) }}
{{- end }}
{{- $size := printf "%dx%d" $groups $members }}
{{- if and (or (lt $groups (int .groups)) (lt $members (int .members))) (ne $.Values.shrinkTo $size) }}
{{- fail (printf "this would stop pods, from %sx%s to %s. Take them out of service as docs/kubernetes.md says, then add --set shrinkTo=%s" .groups .members $size $size) }}
{{- end }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "holdfast.metadata" (list . "") | nindent 2 }}
data:
  holdfast.conf: |
    {{- include "holdfast.settings" . | nindent 4 }}
    {{- include "holdfast.members" . | nindent 4 }}
  # For the next upgrade to compare with.
  mode: {{ $mode }}
  tls: {{ $tls | quote }}
  groups: {{ $groups | quote }}
  members: {{ $members | quote }}
