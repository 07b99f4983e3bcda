"""Holds the rendered chart to Kubernetes' schemas, and runs its containers' commands with the real binary."""

import json
import urllib.error
import urllib.request
from pathlib import Path
from typing import Any

import kubernetes_validate
import pytest
import yaml
from programs import ROOT, VERSION, run, serving

CHART = ROOT / "deploy/chart"
DEG = ROOT / "bin/deg"
SECRETS = {("keys", "api-key"): "the-key", ("hub", "token"): "the-token"}
LEAST = {"image.repository": "example.com/deg", "server.apiKeySecret": "keys"}
MOST = {
    **LEAST,
    "image.tag": 7,
    "image.pullSecrets": [{"name": "registry"}],
    "model": "owner/name",
    "revision": "1234567",
    "hubTokenSecret": "hub",
    "gpus": 2,
    "modelCache.storageClass": "shared",
    "env": [{"name": "DEG_CUDA_TUNE", "value": "false"}],
    "podAnnotations": {"team": "search"},
    "nodeSelector": {"pool": "gpu"},
    "tolerations": [{"key": "spot", "operator": "Exists"}],
    "server.autoscaling.enabled": True,
    "server.podMonitor.enabled": True,
}
BATCH = {
    "image.repository": "example.com/deg",
    "server.enabled": False,
    "batch": {"enabled": True, "dataClaim": "tickets", "schema": "schema.json", "input": "my rows.csv", "shards": 3},
}

Manifest = dict[str, Any]


def render(values: dict[str, Any]) -> dict[str, Manifest]:
    flags = [f"--set-json={name}={json.dumps(value)}" for name, value in values.items()]
    return {m["kind"]: m for m in yaml.safe_load_all(run("helm", "template", "triage", CHART, *flags)) if m}


def pod(workload: Manifest) -> Manifest:
    spec: Manifest = workload["spec"]["template"]["spec"]
    return spec


def environment(container: Manifest, index: int = 0) -> dict[str, str]:
    """What the kubelet would give the container, in the pod of a job that has this index."""

    def value(variable: Manifest) -> str:
        if secret := variable.get("valueFrom", {}).get("secretKeyRef"):
            return SECRETS[secret["name"], secret["key"]]
        if field := variable.get("valueFrom", {}).get("fieldRef"):
            return {"metadata.annotations['batch.kubernetes.io/job-completion-index']": str(index)}[field["fieldPath"]]
        return str(variable["value"])

    return {variable["name"]: value(variable) for variable in container["env"]}


def get(url: str, key: str = "") -> str:
    request = urllib.request.Request(url, headers={"Authorization": f"Bearer {key}"} if key else {})
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
        return str(reply.read().decode())


SERVER = {"Deployment", "Service", "PodDisruptionBudget"}


@pytest.mark.parametrize(
    ("values", "kinds"),
    [
        (LEAST, SERVER),
        ({**LEAST, "modelCache.existingClaim": "mine", "modelCache.storageClass": "unused"}, SERVER),
        (BATCH, {"Job"}),
        ({**BATCH, "gpus": 1}, {"Job"}),
        (MOST, SERVER | {"HorizontalPodAutoscaler", "PodMonitor", "PersistentVolumeClaim"}),
    ],
)
def test_manifests_are_valid(values: dict[str, Any], kinds: set[str]) -> None:
    manifests = render(values)
    assert set(manifests) == kinds
    manifests.pop("PodMonitor", None)  # a custom resource, which Kubernetes has no schema for
    for manifest in manifests.values():
        for version in "1.29", "1.37":
            kubernetes_validate.validate(manifest, version, strict=True)


def test_the_validator_finds_a_misplaced_field() -> None:
    deployment = render(LEAST)["Deployment"]
    pod(deployment)["readinessProbe"] = {}
    with pytest.raises(kubernetes_validate.ValidationError):
        kubernetes_validate.validate(deployment, "1.37", strict=True)


def test_helm_lint() -> None:
    run("helm", "lint", "--strict", CHART, *(f"--set={name}={value}" for name, value in LEAST.items()))


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"server.apiKeySecret": "keys"}, "set image.repository"),
        ({"image.repository": "deg"}, "set server.apiKeySecret"),
        ({**BATCH, "batch.dataClaim": ""}, "set batch.dataClaim"),
        ({**BATCH, "batch.schema": ""}, "set batch.schema"),
        ({**BATCH, "batch.input": ""}, "set batch.input"),
    ],
)
def test_missing_values_are_named(values: dict[str, Any], message: str) -> None:
    with pytest.raises(AssertionError, match=message):
        render(values)


def test_the_image_is_this_release() -> None:
    assert pod(render(LEAST)["Deployment"])["containers"][0]["image"] == f"example.com/deg:{VERSION}"


def test_gpus_the_cache_and_scaling() -> None:
    manifests = render(MOST)
    spec = pod(manifests["Deployment"])
    (container,) = spec["containers"]
    assert container["resources"]["limits"]["nvidia.com/gpu"] == 2
    assert environment(container)["DEG_DEVICE"] == "cuda:0,1"
    assert environment(container)["HF_TOKEN"] == "the-token"
    (mount,) = (m for m in container["volumeMounts"] if m["mountPath"] == environment(container)["HF_HOME"])
    (volume,) = (v for v in spec["volumes"] if v["name"] == mount["name"])
    assert volume["persistentVolumeClaim"]["claimName"] == manifests["PersistentVolumeClaim"]["metadata"]["name"]
    # With a count of its own, each upgrade would undo the autoscaler's.
    assert "replicas" not in manifests["Deployment"]["spec"]


def test_a_pod_has_time_to_drain() -> None:
    spec = pod(render({**LEAST, "server.drain": {"delaySeconds": 20, "timeoutSeconds": 100}})["Deployment"])
    assert {"--drain-delay=20s", "--drain-timeout=100s"} <= set(spec["containers"][0]["args"])
    assert spec["terminationGracePeriodSeconds"] > 122


def test_the_server_answers_its_probes_and_scrapes(model: Path) -> None:
    values = {**MOST, "gpus": 0, "model": str(model), "revision": "", "server.args": ["--max-queued-work", 1000000]}
    manifests = render(values)
    (container,) = pod(manifests["Deployment"])["containers"]
    (scrape,) = manifests["PodMonitor"]["spec"]["podMetricsEndpoints"]
    (metric,) = manifests["HorizontalPodAutoscaler"]["spec"]["metrics"]
    secret = scrape["authorization"]["credentials"]
    with serving(DEG, *container["args"], env=environment(container)) as url:
        for probe in "livenessProbe", "readinessProbe":
            get(url + container[probe]["httpGet"]["path"])
        with pytest.raises(urllib.error.HTTPError, match="401"):
            get(url + scrape["path"])
        metrics = get(url + scrape["path"], SECRETS[secret["name"], secret["key"]]).splitlines()
    assert f"{metric['pods']['metric']['name']} 0" in metrics
    assert "deg_queue_limit_tokens 1e+06" in metrics


def test_a_server_with_no_key(model: Path) -> None:
    values = {"image.repository": "deg", "server.allowNoKey": True, "model": str(model)}
    (container,) = pod(render(values)["Deployment"])["containers"]
    assert "--allow-no-key" in container["args"]
    with serving(DEG, *container["args"], env=environment(container)) as url:
        assert "deg_queue_tokens" in get(url + "/metrics")


def test_the_shards_of_a_job_fill_each_row_once(model: Path, tmp_path: Path) -> None:
    ids = [f"t{row}" for row in range(8)]
    (tmp_path / "schema.json").write_text('{"enum": ["billing", "sales"]}')
    (tmp_path / "my rows.csv").write_text("id,words\n" + "".join(f"{name},Ticket {name}\n" for name in ids))
    job = render({**BATCH, "model": str(model), "batch.args": ["--column", "words"]})["Job"]
    (container,) = pod(job)["containers"]
    assert {"name": "data", "mountPath": container["workingDir"]} in container["volumeMounts"]
    assert {"name": "data", "persistentVolumeClaim": {"claimName": "tickets"}} in pod(job)["volumes"]
    # The first pod comes again, as one does that lost its node.
    for index in [*range(job["spec"]["completions"]), 0]:
        env = environment(container, index)
        run(DEG, *(argument.replace("$(SHARD)", env["SHARD"]) for argument in container["args"]), env=env, cwd=tmp_path)
    rows = [
        json.loads(line) for index in range(3) for line in (tmp_path / f"filled-{index}.jsonl").read_text().splitlines()
    ]
    assert sorted(row["id"] for row in rows) == ids
    assert {row["value"] for row in rows} <= {"billing", "sales"}
