{{- /* HAProxy does not start if it cannot bind, so the container's command looks for IPv6 first. */}}
{{- define "holdfast.haproxyBind" -}}
bind :{{ . }}
.if defined(HAS_IPV6)
bind :::{{ . }} v6only
.endif
{{- end }}

{{- define "holdfast.haproxy" -}}
global
  # Some more than the clients may have, so that probes get in.
  maxconn {{ add .Values.proxy.maxConnections 100 }}
  nbthread 2
  hard-stop-after 5s

resolvers pods
  parse-resolv-conf
  timeout resolve 1s
  hold nx 1s
  # While DNS itself is down, the last addresses stand.
  hold timeout 1h
  hold refused 1h
  hold other 1h

defaults
  mode tcp
  timeout connect 1s
  # Subscribers and blocked clients are silent for long. Keep-alive finds the dead ones.
  timeout client 24d
  timeout server 24d
  timeout client-fin 30s
  option tcpka
  option redispatch 1

frontend probes
  mode http
  {{- include "holdfast.haproxyBind" 9379 | nindent 2 }}
  timeout client 5s
  http-request return status 503 if { path /readyz } { nbsrv(primary) eq 0 }
  http-request return status 200

frontend clients
  {{- include "holdfast.haproxyBind" 6379 | nindent 2 }}
  maxconn {{ int .Values.proxy.maxConnections }}
  # A client that arrives during an election waits for it instead of being turned away.
  tcp-request inspect-delay 1s
  tcp-request content accept if { nbsrv(primary) gt 0 }
  tcp-request content accept if WAIT_END
  default_backend primary

backend primary
  option httpchk GET /primaryz
  timeout check 1s
  # A pod that is no longer the primary loses its clients, even if it is cut off and cannot say so.
  default-server check port 9379 inter 250ms fastinter 50ms rise 1 fall 2 on-marked-down shutdown-sessions resolvers pods resolve-prefer ipv4 init-addr none
  {{- $port := include "holdfast.proxiedPort" . }}
  {{- /* As many as a group can have, so that scaling does not restart the proxy. */}}
  {{- range until 5 }}
  server pod-{{ . }} {{ include "holdfast.name" $ }}-g0-{{ . }}.{{ include "holdfast.domain" $ }}:{{ $port }}
  {{- end }}
{{- end }}
