# One load test in shards, a pod for each. See docs/cluster.md.
apiVersion: batch/v1
kind: Job
metadata:
  name: mcpvolley
spec:
  completionMode: Indexed
  # These two and SHARDS below are the same number.
  completions: 4
  parallelism: 4
  # No shard is tried again, and one that fails leaves the others running. `backoffLimit: 0`
  # would delete them, and their results with them.
  backoffLimitPerIndex: 0
  # An evicted pod is not replaced while it is still stopping.
  podReplacementPolicy: Failed
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      # A Service named `mcp` would otherwise add MCP_* variables.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              batch.kubernetes.io/job-name: mcpvolley
      containers:
        - name: shard
          image: mcpvolley
          args:
            - run
            - /scenario/load.toml
            - --shard=$(JOB_COMPLETION_INDEX)/$(SHARDS)
            - --start-at=$(START_AT)
            - --json
            - --out=/dev/null
          # Kubernetes sets JOB_COMPLETION_INDEX, and `kubectl set env` sets START_AT.
          env:
            - name: SHARDS
              value: "4"
          envFrom:
            - secretRef:
                name: mcpvolley
                optional: true
          volumeMounts:
            - name: scenario
              mountPath: /scenario
              readOnly: true
          # A core for each thread. No CPU limit, because throttling would be measured as latency.
          resources:
            requests:
              cpu: "1"
              memory: 512Mi
            limits:
              memory: 512Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
      volumes:
        - name: scenario
          configMap:
            name: mcpvolley
