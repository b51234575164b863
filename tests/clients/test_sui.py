"""gql, which fetches the schema and holds every request to it, against Sui."""

import base64
import hashlib
from datetime import datetime

import pytest
from gql import Client, GraphQLRequest, gql
from gql.dsl import DSLQuery, DSLSchema, dsl_gql
from gql.transport.exceptions import TransportQueryError, TransportServerError
from gql.transport.requests import RequestsHTTPTransport
from graphql import GraphQLError, get_named_type, is_leaf_type, validate_schema

SCENARIO = {"chains": {"sui": {"kind": "sui"}}, "pools": {"sui": {"chain": "sui", "providers": 1}}}
HEAD = 200_000_000
BASE58 = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz"


@pytest.fixture
def sim(serve):
    return serve(SCENARIO)


@pytest.fixture
def session(sim):
    transport = RequestsHTTPTransport(sim.url("sui:1") + "/graphql", timeout=30)
    with Client(transport=transport, fetch_schema_from_transport=True) as session:
        yield session


def test_the_schema_drives_a_typed_query(session):
    assert not validate_schema(session.client.schema)
    sui = DSLSchema(session.client.schema)
    fields = [sui.Checkpoint.sequenceNumber, sui.Checkpoint.digest, sui.Checkpoint.previousCheckpointDigest]
    nodes = sui.CheckpointConnection.nodes.select(*fields, sui.Checkpoint.timestamp)
    older, newer = session.execute(dsl_gql(DSLQuery(sui.Query.checkpoints(last=2).select(nodes))))["checkpoints"][
        "nodes"
    ]
    assert (newer["sequenceNumber"], newer["previousCheckpointDigest"]) == (HEAD, older["digest"])
    assert datetime.fromisoformat(older["timestamp"]) < datetime.fromisoformat(newer["timestamp"])
    with pytest.raises(GraphQLError, match="nope"):
        session.execute(gql("{ nope }"))


def test_a_transaction_is_executed_and_found(sim, session):
    sent = base64.b64encode(b"some bytes").decode()
    mutation = (
        "mutation($tx: Base64!) { executeTransaction(transactionDataBcs: $tx, signatures: []) { effects { digest } } }"
    )
    digest = session.execute(GraphQLRequest(mutation, variable_values={"tx": sent}))["executeTransaction"]["effects"][
        "digest"
    ]
    number = sum(BASE58.index(digit) * 58**place for place, digit in enumerate(reversed(digest)))
    assert number.to_bytes(32) == hashlib.blake2b(b"TransactionData::some bytes", digest_size=32).digest()

    sim.control("/advance", {"blocks": 1})
    fields = "transactionBcs effects { status checkpoint { sequenceNumber } }"
    query = "query($d: String!) { transaction(digest: $d) { " + fields + " } }"
    found = session.execute(GraphQLRequest(query, variable_values={"d": digest}))["transaction"]
    assert found == {
        "transactionBcs": sent,
        "effects": {"status": "SUCCESS", "checkpoint": {"sequenceNumber": HEAD + 1}},
    }


def test_every_field_of_the_schema_is_served(session):
    """Only two fields are null here, and each object says that it is of its declared type."""
    arguments = {"type": '"Query"', "field": '"checkpoints"', "coinType": '"0x2::sui::SUI"', "first": "1"}

    def select(kind):
        def one(name, field):
            given = ", ".join(f"{key}: {arguments[key]}" for key in field.args if key in arguments)
            return (
                name
                + (f"({given})" if given else "")
                + ("" if is_leaf_type(get_named_type(field.type)) else "{ __typename }")
            )

        return "{ __typename " + " ".join(one(*item) for item in kind.fields.items()) + " }"

    paths = {
        "ServiceConfig": "serviceConfig",
        "AvailableRange": "serviceConfig/availableRange",
        "Checkpoint": "checkpoint",
        "Epoch": "epoch(epochId: 5)",
        "CheckpointConnection": "checkpoints",
        "CheckpointEdge": "checkpoints/edges",
        "PageInfo": "checkpoints/pageInfo",
        "TransactionConnection": "checkpoint/transactions",
        "TransactionEdge": "checkpoint/transactions/edges",
        "Transaction": "checkpoint/transactions/nodes",
        "TransactionEffects": "checkpoint/transactions/nodes/effects",
        "Address": 'address(address: "0x1")',
        "Balance": 'address(address: "0x1")/balance(coinType: "0x2::sui::SUI")',
    }
    for name, path in paths.items():
        kind, steps = session.client.schema.type_map[name], path.split("/")
        found = session.execute(gql("".join("{ it: " + step for step in steps) + select(kind) + "}" * len(steps)))
        for _ in steps:
            found = found["it"][0] if isinstance(found["it"], list) else found["it"]
        assert found.pop("__typename") == name
        assert {key for key, value in found.items() if value is None} <= {"transactionBcs", "executionError"}


def test_faults_reach_the_client_as_its_own_errors(sim, session):
    query = gql("{ chainIdentifier }")
    sim.set("sui:1", mode="rate_limit")
    with pytest.raises(TransportServerError) as limited:
        session.execute(query)
    assert limited.value.code == 429
    sim.set("sui:1", rate_limit_style="body")
    with pytest.raises(TransportQueryError) as refused:
        session.execute(query)
    assert refused.value.errors[0]["extensions"]["code"] == "RESOURCE_EXHAUSTED"
