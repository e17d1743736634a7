# The four agents. They start in any order, and wait for the broker.
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: user}
spec:
  replicas: 1
  selector: {matchLabels: {app: skerry-user}}
  template:
    metadata: {labels: {app: skerry-user}}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, fsGroup: 10001, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: user
          image: skerry
          args: [agent, user]
          env:
            - {name: PASSWORD, valueFrom: {secretKeyRef: {name: skerry, key: password}}}
            - {name: SKERRY_URL, value: "amqp://skerry:$(PASSWORD)@rabbitmq:5672/"}
          resources: {requests: {cpu: 250m, memory: 256Mi}}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: migration}
spec:
  replicas: 1
  selector: {matchLabels: {app: skerry-migration}}
  template:
    metadata: {labels: {app: skerry-migration}}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, fsGroup: 10001, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: migration
          image: skerry
          args: [agent, migration]
          env:
            - {name: PASSWORD, valueFrom: {secretKeyRef: {name: skerry, key: password}}}
            - {name: SKERRY_URL, value: "amqp://skerry:$(PASSWORD)@rabbitmq:5672/"}
          resources: {requests: {cpu: 250m, memory: 256Mi}}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: cluster}
spec:
  serviceName: cluster
  replicas: 1
  selector: {matchLabels: {app: skerry-cluster}}
  template:
    metadata: {labels: {app: skerry-cluster}}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, fsGroup: 10001, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: cluster
          image: skerry
          args: [agent, cluster]
          env:
            - {name: PASSWORD, valueFrom: {secretKeyRef: {name: skerry, key: password}}}
            - {name: SKERRY_URL, value: "amqp://skerry:$(PASSWORD)@rabbitmq:5672/"}
          resources: {requests: {cpu: "1", memory: 512Mi}}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts: [{name: state, mountPath: /var/lib/skerry}]
  # Every job and result is here. SQLite needs a block device, not NFS.
  volumeClaimTemplates:
    - metadata: {name: state}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 10Gi}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: worker}
spec:
  replicas: 2
  selector: {matchLabels: {app: skerry-worker}}
  template:
    metadata: {labels: {app: skerry-worker}}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, fsGroup: 10001, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: worker
          image: skerry
          args: [agent, worker]
          env:
            - {name: PASSWORD, valueFrom: {secretKeyRef: {name: skerry, key: password}}}
            - {name: SKERRY_URL, value: "amqp://skerry:$(PASSWORD)@rabbitmq:5672/"}
            - {name: SKERRY_THREADS, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}
          resources: {requests: {cpu: "1", memory: 1Gi}, limits: {cpu: "1", memory: 2Gi}}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
