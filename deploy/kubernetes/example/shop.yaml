# This stands for your own Deployment and Service. Neo needs the three lines that have a comment.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
  labels:
    neo-mirror/sidecar: "true" # Adds the sidecar.
spec:
  selector:
    matchLabels: {app: shop}
  template:
    metadata:
      labels: {app: shop}
      annotations:
        neo-mirror/upstream: http://127.0.0.1:8000 # Where the application listens.
    spec:
      containers:
        - name: shop
          image: shop:1
          ports:
            - {name: http, containerPort: 8000}
---
apiVersion: v1
kind: Service
metadata:
  name: shop
spec:
  selector: {app: shop}
  ports:
    - port: 80
      targetPort: neo-proxy # Set this only once every pod has the sidecar. A pod without it gets no traffic.
