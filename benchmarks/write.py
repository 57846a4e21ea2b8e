"""What `write` costs beside `plan`, on one file in which a policy changes every Deployment.

Run as `python benchmarks/write.py [DEPLOYMENTS...]`. Each figure is the best of three runs.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

POLICY = """\
apiVersion: podsize.dev/v1
kind: Policy
spec:
  classes:
    - {name: general, default: true, cpuPerGi: 250m}
"""
DEPLOYMENT = """\
---
# Owned by team {team}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: service-{n}
  namespace: team-{team}
  labels:
    app.kubernetes.io/name: service-{n}
    app.kubernetes.io/part-of: shop
spec:
  replicas: 3
  selector:
    matchLabels:
      app.kubernetes.io/name: service-{n}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: service-{n}
    spec:
      serviceAccountName: service-{n}
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
      containers:
        - name: app
          image: example.com/shop/service-{n}:1.{team}.0
          ports:
            - name: http
              containerPort: 8080
          env:
            - name: DATABASE_ADDRESS
              value: database.team-{team}.svc.cluster.local:5432
            - name: LOG_LEVEL
              value: info
          readinessProbe:
            httpGet:
              path: /ready
              port: http
          livenessProbe:
            httpGet:
              path: /live
              port: http
          resources:
            requests:
              memory: {memory}Mi  # measured
            limits:
              memory: 1Gi
        - name: proxy
          image: example.com/shop/proxy:2.4.1
          args: [--listen=:9090, --upstream=127.0.0.1:8080]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
          resources:
            requests:
              cpu: 50m
              memory: 64Mi
            limits:
              memory: 64Mi
"""


def cost(folder, command):
    """CPU seconds and peak MiB."""
    arguments = [sys.executable, "-m", "podsize", command, "all.yaml"]
    process = subprocess.Popen(
        arguments, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, f"podsize {command} failed"
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def costs(text):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "podsize.yaml").write_text(POLICY)
        Path(folder, "all.yaml").write_text(text)
        plan, write = cost(folder, "plan"), cost(folder, "write")
        written = Path(folder, "all.yaml").read_text()
    assert written.count("podsize.dev/written") == text.count("kind: Deployment")
    return plan, write


def main():
    print("deployments     MB  plan s  write s  ratio  plan MiB  write MiB")
    for count in map(int, sys.argv[1:] or (2500, 10_000)):
        text = "".join(
            DEPLOYMENT.format(n=n, team=n % 50, memory=128 + n % 500) for n in range(count)
        )
        plan, write = map(min, zip(*(costs(text) for _ in range(3)), strict=True))
        print(
            f"{count:11,} {len(text) / 1e6:6.1f} {plan[0]:7.1f} {write[0]:8.1f} "
            f"{write[0] / plan[0]:6.2f} {plan[1]:9.0f} {write[1]:10.0f}"
        )


if __name__ == "__main__":
    main()
