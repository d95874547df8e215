apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: neo-sandbox
spec:
  podSelector:
    matchLabels:
      neo-mirror/role: sandbox
  # Egress is named and has no rule, so N+1 can open no connection, not even to DNS.
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector:
            matchLabels:
              neo-mirror/role: entry
