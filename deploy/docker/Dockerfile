# From the top of the checkout: docker build -f deploy/docker/Dockerfile -t holdfast .
ARG BASE=debian:12-slim

FROM ${BASE} AS build
WORKDIR /src
COPY tools/setup tools/setup
RUN tools/setup build
COPY . .
RUN tools/build holdfast-server holdfast holdfast_chaos && cpack --config build/CPackConfig.cmake

FROM ${BASE}
# The user is made first so that its number is fixed: volumes and the Helm chart rely on it.
RUN --mount=from=build,source=/src/build,target=/build \
    groupadd --gid 999 holdfast \
    && useradd --system --uid 999 --gid 999 --home-dir /var/lib/holdfast holdfast \
    && apt-get update \
    && apt-get install -y --no-install-recommends /build/holdfast_*.deb \
    && rm -rf /var/lib/apt/lists/* \
    && install -d -o holdfast -g holdfast -m 750 /data
USER 999:999
WORKDIR /data
VOLUME /data
# Clients, HTTP, peers and Sentinel clients.
EXPOSE 6379 9379 16379 26379
# Until a password is set, protected mode refuses clients from outside the container.
ENTRYPOINT ["holdfast-server", "--dir", "/data", "--bind", "* -::*"]
