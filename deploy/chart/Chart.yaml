apiVersion: v2
name: deg
description: Reads a text once and fills a JSON Schema from it, as a server or as a sharded batch job.
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.29.0-0"
