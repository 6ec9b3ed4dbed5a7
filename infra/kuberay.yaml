# A Ray cluster with Prefect's worker in its head, for KubeRay 1.6 or later.
# Prefect, MLflow and the stores are named in the Secret `yofo-settings`, which you make: see docs/guides/cluster.md.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: yofo
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 200Gi
---
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: yofo
  annotations:
    ray.io/overwrite-container-cmd: "true"
spec:
  rayVersion: 2.61.0
  authOptions:
    mode: token
  headGroupSpec:
    rayStartParams:
      num-cpus: "0" # its CPUs are for the stages themselves
    template:
      spec:
        securityContext: &user
          runAsNonRoot: true
          fsGroup: 1000
        volumes: &volumes
          - name: home
            persistentVolumeClaim:
              claimName: yofo
        containers:
          - name: ray-head
            image: &image yofo:latest # as pushed to your registry
            command: [bash, -c]
            # A stage has to run on a Ray node, so Prefect's worker shares this container.
            args:
              - eval "$KUBERAY_GEN_RAY_START_CMD" & python -m pipeline.services.launch worker & wait -n
            env:
              - name: RAY_ADDRESS
                value: auto
              - name: YOFO_DATA_DIR
                value: /yofo/data
            envFrom: &settings
              - secretRef:
                  name: yofo-settings # the operator keeps Ray's token under the cluster's own name
            volumeMounts: &mounts
              - name: home
                mountPath: /yofo
            resources:
              requests: &head
                cpu: "4"
                memory: 16Gi
              limits: *head
  workerGroupSpecs:
    - groupName: train
      replicas: 2
      minReplicas: 2
      maxReplicas: 2
      rayStartParams: {}
      template:
        spec:
          securityContext: *user
          volumes: *volumes
          containers:
            - name: ray-worker
              image: *image
              command: [bash, -c]
              args:
                - eval "$KUBERAY_GEN_RAY_START_CMD"
              envFrom: *settings
              volumeMounts: *mounts
              resources:
                requests: &node
                  cpu: "8"
                  memory: 32Gi
                  nvidia.com/gpu: "1" # remove this line to train on CPUs
                limits: *node
