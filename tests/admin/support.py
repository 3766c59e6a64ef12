import base64
import http.client
import json
import signal
from collections import namedtuple
from urllib.parse import urlencode

from prometheus_client.parser import text_string_to_metric_families

from benches.ensemble import HOST
from tests.ensemble.raw import Raw
from tests.ensemble.support import LIMIT, children_on, until
from tests.ensemble.test_digests import forge

Answer = namedtuple("Answer", "status headers text")


def get(port, target, headers=None, method="GET"):
    connection = http.client.HTTPConnection(HOST, port, timeout=LIMIT)
    try:
        connection.request(method, target, headers=headers or {})
        answer = connection.getresponse()
        return Answer(answer.status, answer.headers, answer.read().decode())
    finally:
        connection.close()


def command(member, name):
    answer = get(member.http, f"/commands/{name}")
    assert (answer.status, answer.headers["content-type"]) == (200, "application/json")
    return json.loads(answer.text)


def api(member, what, login=None, **parameters):
    """The answer's JSON, or else its status."""
    headers = {"Zoolet-Query": urlencode(parameters)}
    if login:
        headers["Authorization"] = f"Basic {base64.b64encode(login.encode()).decode()}"
    answer = get(member.http, f"/api/{what}", headers)
    return json.loads(answer.text) if answer.status == 200 else answer.status


def families(port):
    return list(text_string_to_metric_families(get(port, "/metrics").text))


def metrics(member):
    """By name, or by name and the values of the labels."""
    samples = [sample for family in families(member.http) for sample in family.samples]
    return {(s.name, *s.labels.values()) if s.labels else s.name: s.value for s in samples}


def corrupt(ensemble, odd):
    """Forges a record in a follower's journal, and waits until the others have mended its state."""
    with Raw.when_serving(ensemble.leader()) as raw:
        raw.create("/forged", b"right")
    children_on(odd, "/")
    odd.kill(signal.SIGTERM)
    forge(odd.data, "/forged", b"right", b"wrong")
    odd.start()
    until(odd.mode, "the repair")
    until(lambda: metrics(odd)["zoolet_repairs_total"], "the repair")
