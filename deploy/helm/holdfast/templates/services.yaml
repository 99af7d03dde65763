apiVersion: v1
kind: Service
metadata: {{- include "holdfast.metadata" (list . "-pods") | nindent 2 }}
spec:
  clusterIP: None
  # Pods must find each other in order to become ready.
  publishNotReadyAddresses: true
  selector: {{- include "holdfast.servers" . | nindent 4 }}
  ports:
    - {name: client, port: 6379, targetPort: client}
    - {name: peer, port: 16379, targetPort: peer}
{{- if or .Values.cluster.enabled .Values.proxy.enabled }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "holdfast.metadata" (list . "") | nindent 2 }}
  annotations: {{ toJson .Values.service.annotations }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include (ternary "holdfast.servers" "holdfast.proxies" .Values.cluster.enabled) . | nindent 4 }}
  ports:
    - {name: client, port: 6379, targetPort: client}
{{- end }}
{{- if not .Values.cluster.enabled }}
---
apiVersion: v1
kind: Service
metadata: {{- include "holdfast.metadata" (list . "-sentinel") | nindent 2 }}
spec:
  selector: {{- include "holdfast.servers" . | nindent 4 }}
  ports:
    - {name: sentinel, port: 26379, targetPort: sentinel}
{{- end }}
