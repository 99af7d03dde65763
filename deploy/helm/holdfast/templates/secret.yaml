{{- if not .Values.auth.existingSecret }}
{{- $stored := (lookup "v1" "Secret" .Release.Namespace (include "holdfast.secret" .)).data | default dict }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "holdfast.metadata" (list . "") | nindent 2 }}
  annotations:
    # It outlives the release, as the volumes do.
    helm.sh/resource-policy: keep
data:
  {{- range list "password" "peer-secret" }}
  {{ . }}: {{ get $stored . | default (randAlphaNum 32 | b64enc) | quote }}
  {{- end }}
{{- end }}
