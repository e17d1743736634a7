# The broker keeps nothing, so it needs no volume. Nothing outside the Kubernetes cluster can reach it.
---
apiVersion: v1
kind: Service
metadata: {name: rabbitmq}
spec:
  selector: {app: skerry-rabbitmq}
  ports: [{name: amqp, port: 5672}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: rabbitmq}
spec:
  replicas: 1
  strategy: {type: Recreate}  # two at once would divide the agents between them
  selector: {matchLabels: {app: skerry-rabbitmq}}
  template:
    metadata: {labels: {app: skerry-rabbitmq}}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      containers:
        - name: rabbitmq
          image: rabbitmq:4.2
          env:
            - {name: RABBITMQ_DEFAULT_USER, value: skerry}
            - {name: RABBITMQ_DEFAULT_PASS, valueFrom: {secretKeyRef: {name: skerry, key: password}}}
          ports: [{containerPort: 5672}]
          readinessProbe: {tcpSocket: {port: 5672}, periodSeconds: 3}
          resources: {requests: {cpu: 500m, memory: 512Mi}, limits: {memory: 2Gi}}
          volumeMounts: [{name: settings, mountPath: /etc/rabbitmq/conf.d/20-skerry.conf, subPath: skerry.conf}]
      volumes: [{name: settings, configMap: {name: rabbitmq}}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: rabbitmq}
data:
  skerry.conf: |
    vm_memory_high_watermark.absolute = 1GiB
