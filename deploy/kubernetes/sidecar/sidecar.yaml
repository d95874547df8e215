apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    metadata:
      labels:
        neo-mirror/role: entry
    spec:
      # The application stops first, with the usual 30 seconds. Neo's drain then takes at most 70.
      terminationGracePeriodSeconds: 100
      initContainers:
        - name: neo
          # This makes it a sidecar, which starts before the application and is stopped after it.
          restartPolicy: Always
          image: neo-mirror
          args:
            - proxy
            - --listen=0.0.0.0:18080
            - --upstream=$(NEO_UPSTREAM)
            - --metrics=0.0.0.0:19464
            - --env-file=/etc/neo/neo.env
          env:
            - name: NEO_UPSTREAM
              valueFrom:
                fieldRef:
                  fieldPath: metadata.annotations['neo-mirror/upstream']
            - name: MIRROR_CONFIG
              value: /etc/neo/neo.toml
          # The Secret and the ConfigMap are optional, because production must start without them.
          envFrom:
            - secretRef:
                name: neo-proxy
                optional: true
          ports:
            - name: neo-proxy
              containerPort: 18080
            - name: neo-metrics
              containerPort: 19464
          startupProbe:
            httpGet: {path: /healthz, port: neo-metrics}
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 120
          readinessProbe:
            httpGet: {path: /healthz, port: neo-metrics}
            periodSeconds: 5
            timeoutSeconds: 5
          # Neo replaces a frozen worker by itself, so this probe waits for a minute.
          livenessProbe:
            httpGet: {path: /healthz, port: neo-metrics}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: {cpu: 500m, memory: 512Mi, ephemeral-storage: 1200Mi}
            # The worker, masking and visits use up to a core each. A lower limit would throttle production.
            limits: {cpu: "3", memory: 1Gi}
          securityContext:
            runAsNonRoot: true
            runAsUser: 10001
            runAsGroup: 10001
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            # A file that is mounted by subPath would never change.
            - {name: neo-settings, mountPath: /etc/neo, readOnly: true}
            - {name: neo-spool, mountPath: /var/lib/neo}
      volumes:
        - name: neo-settings
          configMap: {name: neo-settings, optional: true}
        # Passing a sizeLimit would evict the application too. Neo keeps to spool_limit_mb by itself.
        - name: neo-spool
          emptyDir: {}
