apiVersion: v2
name: holdfast
description: A Holdfast replica group or cluster
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.25.0-0"
