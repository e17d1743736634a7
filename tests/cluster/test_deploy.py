"""The files for Kubernetes and Slurm. Neither system is run: see docs/cluster.md."""

import os
import subprocess

import kubernetes_validate
import pytest
import yaml

from tests.containers import ROOT

MANIFESTS = ROOT / "deploy/kubernetes"


def resources():
    names = yaml.safe_load((MANIFESTS / "kustomization.yaml").read_text())["resources"]
    return [one for name in names for one in yaml.safe_load_all((MANIFESTS / name).read_text()) if one]


def test_the_manifests_fit_the_published_schemas_and_run_each_agent():
    version = kubernetes_validate.utils.latest_version()
    for resource in resources():
        kubernetes_validate.validate(resource, version, strict=True)
    with pytest.raises(kubernetes_validate.ValidationError):
        kubernetes_validate.validate(
            resource | {"spec": resource["spec"] | {"replica": 1}}, version, strict=True
        )
    pods = [one["spec"]["template"]["spec"] for one in resources() if "template" in one.get("spec", {})]
    commands = [container.get("args") for pod in pods for container in pod["containers"]]
    assert sorted(filter(None, commands)) == [
        ["agent", name] for name in ("cluster", "migration", "user", "worker")
    ]


@pytest.mark.skipif(os.name != "posix", reason="Slurm's scripts are for bash")
def test_the_slurm_script_starts_a_worker_on_the_cores_of_its_allocation(tmp_path):
    (tmp_path / "skerry").write_text('#!/bin/sh\necho "$@" "$SKERRY_THREADS"\n')
    (tmp_path / "skerry").chmod(0o755)

    def run(**variables):
        environment = {"PATH": f"{tmp_path}:{os.defpath}", "SLURM_CPUS_PER_TASK": "6", **variables}
        return subprocess.run(
            ["bash", ROOT / "deploy/workers.sbatch"], env=environment, capture_output=True, text=True
        )

    assert run(SKERRY_URL="amqp://broker.invalid/").stdout == "agent worker 6\n"
    assert "set SKERRY_URL" in run().stderr
