apiVersion: batch/v1
kind: CronJob
metadata:
  name: neo-hourly
spec:
  schedule: "17 * * * *"
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 3000
  failedJobsHistoryLimit: 24
  jobTemplate:
    spec:
      # A second try would judge an empty window. The next hour covers what a failed one missed.
      backoffLimit: 0
      # The first run after an outage has all the missed hours to compare.
      activeDeadlineSeconds: 21600
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          securityContext:
            runAsNonRoot: true
            runAsUser: 10001
            runAsGroup: 10001
            fsGroup: 10001
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: neo
              image: neo-mirror
              command: [tini, -g, --, sh, -euc]
              args:
                - |
                  cd /reports
                  find . -maxdepth 1 -name 'run-*' -mtime +14 -exec rm -r {} +
                  run="run-$(date -u +%Y-%m-%dT%H-%M-%S.%3NZ)"
                  mkdir "$run"
                  ln -sfn "$run" latest
                  neo compare --after delta.json -o "$run/delta.json" --workers 2 \
                    -- "${NEO_STORE:?give the address of the store in the Secret neo-hourly}" \
                    || test -f "$run/delta.json" || exit 2
                  ln -f "$run/delta.json" delta.json
                  neo report delta.json -o "$run" --exit-code
              env:
                - name: MIRROR_CONFIG
                  value: /etc/neo/neo.toml
              envFrom:
                - secretRef:
                    name: neo-hourly
              resources:
                requests: {cpu: "1", memory: 1Gi}
                limits: {cpu: "2", memory: 2Gi}
              securityContext:
                readOnlyRootFilesystem: true
                allowPrivilegeEscalation: false
                capabilities: {drop: [ALL]}
              volumeMounts:
                - {name: settings, mountPath: /etc/neo, readOnly: true}
                - {name: reports, mountPath: /reports}
                - {name: scratch, mountPath: /tmp}
          volumes:
            - name: settings
              configMap: {name: neo-settings}
            - name: reports
              persistentVolumeClaim: {claimName: neo-reports}
            - name: scratch
              emptyDir: {}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: neo-reports
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 5Gi}
