apiVersion: v1
kind: Namespace
metadata:
  name: bpfthr
  labels:
    # The other levels forbid hostPID and these capabilities.
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: bpfthr
  namespace: bpfthr
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: bpfthr
  template:
    metadata:
      labels:
        app.kubernetes.io/name: bpfthr
    spec:
      # Through the node's processes it reaches their files, the cgroups and the runtime's state.
      hostPID: true
      # It never talks to the API server.
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      containers:
        - name: bpfthr
          # Build deploy/Containerfile, and name it here as your registry has it.
          image: localhost/bpfthr:latest
          imagePullPolicy: IfNotPresent
          args: [daemon, --dir, /var/lib/bpfthr]
          env:
            # Profiles would otherwise bear the pod's name.
            - name: BPFTHR_HOST
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
            # For debug files, if DEBUGINFOD_URLS is added here.
            - name: DEBUGINFOD_CACHE_PATH
              value: /var/cache/bpfthr
          resources:
            requests:
              cpu: 20m
              memory: 128Mi
            limits:
              memory: 1Gi
          securityContext:
            # Kubernetes gives added capabilities to root only.
            runAsUser: 0
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              # Where kernel.perf_event_paranoid is 2 or less, SYS_ADMIN can be replaced with
              # BPF, CHECKPOINT_RESTORE. CRI-O's seccomp profile wants PERFMON beside SYS_ADMIN.
              add: [SYS_ADMIN, PERFMON, SYS_PTRACE, DAC_READ_SEARCH, IPC_LOCK]
            seccompProfile:
              type: RuntimeDefault
            # The runtimes' own profiles keep a container from reading the node's processes.
            appArmorProfile:
              type: Unconfined
            seLinuxOptions:
              type: spc_t
          volumeMounts:
            - name: profiles
              mountPath: /var/lib/bpfthr
            - name: cache
              mountPath: /var/cache/bpfthr
      volumes:
        - name: cache
          emptyDir: {}
        - name: profiles
          hostPath:
            path: /var/lib/bpfthr
            type: DirectoryOrCreate
