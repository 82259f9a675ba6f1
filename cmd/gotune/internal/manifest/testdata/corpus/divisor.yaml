apiVersion: apps/v1
kind: StatefulSet
metadata:
    name: ingester
spec:
    serviceName: ingester
    selector:
        matchLabels:
            name: ingester
    template:
        metadata:
            labels:
                name: ingester
        spec:
            containers:
                -   name: ingester
                    image: 'registry.example.com/tsdb:2.9'
                    env:
                        -   name: REQUESTED
                            valueFrom:
                                resourceFieldRef:
                                    containerName: ingester
                                    resource: requests.memory
                                    divisor: 1Mi
                        -   name: GOMEMLIMIT
                            value: '$(REQUESTED)MiB'
                    resources:
                        requests:
                            memory: '1.5Gi'
                        limits:
                            memory: '2Gi'
