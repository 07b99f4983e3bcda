# Two replicas behind Traefik: traefik --entrypoints.web.address=:8790 --providers.file.filename=traefik-routes.yml
# Start each with --drain-delay well above the interval below, so that Traefik stops using it before its port closes.
http:
  routers:
    deg:
      rule: PathPrefix(`/`)
      service: deg
  services:
    deg:
      loadBalancer:
        servers:
          - url: http://127.0.0.1:8791
          - url: http://127.0.0.1:8792
        healthCheck:
          path: /health
          interval: 500ms
