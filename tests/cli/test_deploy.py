"""The files in deploy/, before the programs that will read them."""

import json
import socket
import ssl
import subprocess
from contextlib import closing
from http.client import HTTPSConnection
from pathlib import Path

import pytest

from support.deploy import MANIFEST, write_unit
from support.environment import BINARY, require, wait_until

pytestmark = pytest.mark.unsanitized

TOKEN = "only-for-this-test"


def analyze(*arguments):
    return subprocess.run([require("systemd-analyze"), *arguments], capture_output=True, text=True)


def test_systemd_accepts_the_unit_and_finds_it_confined():
    unit = write_unit(Path.cwd(), BINARY)
    verdict = analyze("verify", "--man=no", unit)
    assert verdict.returncode == 0 and unit.name not in verdict.stderr, verdict.stderr
    exposure = analyze("security", "--offline=yes", "--threshold=40", unit)
    assert exposure.returncode == 0, exposure.stdout


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.fixture
def api(spawn):
    """Calls a kube-apiserver of its own, and gives the status, the body and any warning."""
    store, peer, port = f"http://127.0.0.1:{free_port()}", free_port(), free_port()
    subprocess.run([require("openssl"), "ecparam", "-genkey", "-name", "prime256v1", "-noout",
                    "-out", "accounts.key"], check=True)
    Path("tokens").write_text(f"{TOKEN},test,test,system:masters\n")
    spawn([require("etcd"), "--unsafe-no-fsync", "--log-level=error", "--listen-client-urls", store,
           "--advertise-client-urls", store, "--listen-peer-urls", f"http://127.0.0.1:{peer}"])
    server = spawn([require("kube-apiserver"), "--etcd-servers", store, "--cert-dir=.",
                    "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1",
                    "--endpoint-reconciler-type=none", "--secure-port", port,
                    "--service-cluster-ip-range=10.0.0.0/24", "--token-auth-file=tokens",
                    "--service-account-key-file=accounts.key", "--service-account-issuer=test",
                    "--service-account-signing-key-file=accounts.key",
                    "--disable-admission-plugins=ServiceAccount"])

    def call(path, body=None):
        trust = ssl.create_default_context(cafile="apiserver.crt")
        with closing(HTTPSConnection("127.0.0.1", port, context=trust)) as connection:
            connection.request("POST" if body else "GET", path, body, {
                "Authorization": f"Bearer {TOKEN}", "Content-Type": "application/yaml"})
            answer = connection.getresponse()
            return answer.status, answer.read().decode(), answer.headers["Warning"]

    def is_ready():
        assert server.poll() is None
        try:
            return call("/readyz")[0] == 200
        except OSError:
            return False

    wait_until(is_ready, "kube-apiserver is ready")
    return call


def test_kubernetes_accepts_the_manifest_and_admits_its_pods(api):
    def create(kinds, text):
        status, body, warning = api(f"{kinds}?fieldValidation=Strict", text)
        assert (status, warning) == (201, None), body
        return json.loads(body)

    namespace, daemon_set = MANIFEST.read_text().split("---\n")
    create("/api/v1/namespaces", namespace)
    daemon_sets = "/apis/apps/v1/namespaces/bpfthr/daemonsets"
    with pytest.raises(AssertionError, match="unknown field"):
        create(daemon_sets, daemon_set.replace("hostPID", "hostPid"))
    spec = create(daemon_sets, daemon_set)["spec"]["template"]["spec"]
    create("/api/v1/namespaces/bpfthr/pods", json.dumps(
        {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "one"}, "spec": spec}))
