# A gRPC service. Start it with: node examples/local/greeter.mjs
name: greeter
protocol: grpc
endpoint:
  url: http://127.0.0.1:50051
  proto: greeter.proto
  bridge: local
config:
  display_name: Greeter
policy:
  default_effect: allow
