{{- include "holdfast.checkUpgrade" . }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "holdfast.metadata" (list . "") | nindent 2 }}
data:
  holdfast.conf: |
    {{- include "holdfast.settings" . | nindent 4 }}
    {{- include "holdfast.members" . | nindent 4 }}
  {{- include "holdfast.shape" . | nindent 2 }}
