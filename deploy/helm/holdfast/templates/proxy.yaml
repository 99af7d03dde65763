{{- if and .Values.proxy.enabled (not .Values.cluster.enabled) }}
{{- $metadata := include "holdfast.metadata" (list . "-proxy") }}
{{- $labels := include "holdfast.proxies" . }}
apiVersion: v1
kind: ConfigMap
metadata: {{- $metadata | nindent 2 }}
data:
  haproxy.cfg: |
    {{- include "holdfast.haproxy" . | nindent 4 }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- $metadata | nindent 2 }}
spec:
  replicas: {{ int .Values.proxy.replicas }}
  selector:
    matchLabels: {{- $labels | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (fromYaml $labels) .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        holdfast/settings: {{ include "holdfast.haproxy" . | sha256sum | quote }}
    spec:
      {{- include "holdfast.pod" . | nindent 6 }}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            {{- include "holdfast.apart" (list $labels "kubernetes.io/hostname") | nindent 12 }}
      containers:
        - name: haproxy
          image: {{ quote .Values.proxy.image }}
          command:
            - sh
            - -c
            - |
              if [ -e /proc/net/if_inet6 ]; then export HAS_IPV6=yes; fi
              exec haproxy -W -db -f /config/haproxy.cfg
          ports:
            - {name: client, containerPort: 6379}
            - {name: http, containerPort: 9379}
          # It takes clients once it has found the primary, and keeps them through an election.
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 1
            timeoutSeconds: 3
            failureThreshold: 10
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          lifecycle:
            # New clients arrive until every node has seen the pod leave the Service.
            preStop:
              exec:
                command: [sleep, "5"]
          resources: {{ toJson .Values.proxy.resources }}
          securityContext: {{- include "holdfast.confined" . | nindent 12 }}
          volumeMounts:
            - {name: config, mountPath: /config, readOnly: true}
      volumes:
        - name: config
          configMap:
            name: {{ include "holdfast.name" . }}-proxy
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- $metadata | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- $labels | nindent 6 }}
{{- end }}
