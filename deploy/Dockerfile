# From the top of the clone:
#   docker build -f deploy/Dockerfile --target edge-agent -t tailrace/edge-agent .
#   docker build -f deploy/Dockerfile --target indexer -t tailrace/indexer .

FROM --platform=$BUILDPLATFORM golang:1.27 AS build
# The programs carry Go's standard library, so a cached image with an older Go gives way to the toolchain line of go.mod.
ENV GOTOOLCHAIN=auto
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION=dev
RUN GOOS=$TARGETOS GOARCH=$TARGETARCH make build VERSION=$VERSION

# The agent runs as root, to read other users' logs.
FROM gcr.io/distroless/static-debian12 AS edge-agent
COPY --from=build /src/bin/edge-agent /usr/local/bin/
VOLUME /var/lib/tailrace
ENTRYPOINT ["edge-agent"]
CMD ["run", "-c", "/etc/tailrace/agent.yaml"]

FROM gcr.io/distroless/static-debian12:nonroot AS indexer
COPY --from=build /src/bin/indexer /usr/local/bin/
ENTRYPOINT ["indexer"]
CMD ["run", "-c", "/etc/tailrace/indexer.yaml"]
