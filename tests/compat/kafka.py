"""Two Kafka brokers in ZooKeeper mode."""

import json

import pytest

from benches.ensemble import Member, Program
from tests.ensemble.support import until

from .support import COMPAT, SMALL_JVM

BROKER = Program(
    "Kafka", lambda broker: [*SMALL_JVM, "-cp", f"{COMPAT}/kafka/*", "kafka.Kafka", broker.config]
)
SETTINGS = {
    "log.dirs": "data",
    "auto.create.topics.enable": "false",
    "group.initial.rebalance.delay.ms": 0,
    "log.cleaner.enable": "false",
    "offsets.topic.num.partitions": 2,
    "offsets.topic.replication.factor": 2,
    "zookeeper.session.timeout.ms": 10_000,
}
BATCH = 2000


@pytest.fixture
def ensemble(cluster):
    return cluster()


@pytest.fixture
def brokers(ensemble):
    made = {
        number: Member(number, BROKER, ensemble.directory / f"broker-{number}") for number in (1, 2)
    }
    for broker in made.values():
        settings = SETTINGS | {
            "broker.id": broker.id,
            "listeners": f"PLAINTEXT://{broker.address}",
            "zookeeper.connect": f"{ensemble.addresses()}/kafka",
        }
        broker.directory.mkdir()
        broker.amend(settings)
        broker.start()
    yield made
    for broker in made.values():
        print(broker.describe())
        broker.kill()


@pytest.mark.timeout(400)
def test_kafka_outlives_the_leader_and_its_controller(ensemble, brokers, client, run):
    def read(path):
        return json.loads(zk.get(f"/kafka/{path}")[0])

    def registrations():
        return [zk.exists(f"/kafka/brokers/ids/{number}") for number in brokers]

    def until_in_sync(expected):
        paths = [f"brokers/topics/events/partitions/{number}/state" for number in range(4)]
        until(lambda: all(set(read(path)["isr"]) == expected for path in paths), "the replicas")

    zk = client(*ensemble.followers())
    until(lambda: all(registrations()), "the brokers to register")
    kafka = run("kafka", ",".join(broker.address for broker in brokers.values()))
    kafka.do("create", "events", 2)
    kafka.do("produce", "events", BATCH)
    assert kafka.ask("consume", "events", "steady") == str(BATCH)
    before = (registrations(), read("controller_epoch"))

    ensemble.leader().kill()
    kafka.do("produce", "events", BATCH)
    # These two go through the controller's watches and its fenced multis.
    kafka.do("create", "brief", 2)
    kafka.do("delete", "brief")
    until(lambda: not zk.exists("/kafka/brokers/topics/brief"), "the topic to go")
    assert (registrations(), read("controller_epoch")) == before, "a broker lost its session"

    until_in_sync({1, 2})
    controller = brokers[read("controller")["brokerid"]]
    (survivor,) = brokers.keys() - {controller.id}
    controller.kill()
    kafka.do("produce", "events", BATCH)
    until_in_sync({survivor})
    assert (read("controller")["brokerid"], read("controller_epoch")) == (survivor, before[1] + 1)
    assert kafka.ask("consume", "events", "steady") == str(2 * BATCH)
    assert kafka.ask("consume", "events", "fresh") == str(3 * BATCH)

    controller.start()
    until_in_sync({1, 2})
