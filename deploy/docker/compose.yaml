# A group of three on one machine. docs/install.md says how to make the two secrets.
name: holdfast

x-node: &node
  image: ${HOLDFAST_IMAGE:-holdfast}
  command:
    - --peers=holdfast-1:6379,holdfast-2:6379,holdfast-3:6379
    - --peer-secret-file=/run/secrets/peer-secret
    - --requirepass-file=/run/secrets/password
    - --http-bind=*
  secrets: [password, peer-secret]
  healthcheck:
    test:
      - CMD
      - bash
      - -c
      - >-
        exec 3<>/dev/tcp/127.0.0.1/9379 && printf 'GET /readyz HTTP/1.0\r\n\r\n' >&3 &&
        read -r _ status _ <&3 && test "$$status" = 200
    interval: 2s
    start_period: 5m
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  stop_grace_period: 90s

services:
  holdfast-1:
    <<: *node
    volumes: ["data-1:/data"]
    ports: ["127.0.0.1:9379:9379"]
  holdfast-2:
    <<: *node
    volumes: ["data-2:/data"]
  holdfast-3:
    <<: *node
    volumes: ["data-3:/data"]

volumes:
  data-1:
  data-2:
  data-3:

secrets:
  password:
    file: secrets/password
  peer-secret:
    file: secrets/peer-secret
