FROM golang:1.26-alpine AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /weir ./cmd/weir

# Alpine brings certificate authorities, and the wget that health checks use.
FROM alpine:3.22
RUN addgroup -g 10001 weir && adduser -D -u 10001 -G weir weir
COPY --from=build /weir /usr/local/bin/weir
USER 10001:10001
CMD ["weir", "--help"]
