ARG GO_IMAGE=golang:1.26
FROM ${GO_IMAGE} AS build
WORKDIR /src
COPY . .
# test/app is built with this file too.
ARG PACKAGE=./cmd/tidetable
RUN CGO_ENABLED=0 go build -trimpath -ldflags '-s -w' -o /tidetable "${PACKAGE}"

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /tidetable /tidetable
USER 65532:65532
ENTRYPOINT ["/tidetable"]
