"""cosmpy over REST and gRPC, and a gRPC client that knows the services only by reflection."""

import base64
import json
import urllib.request

import grpc
import pytest
from cosmpy.aerial.client import LedgerClient, NetworkConfig
from cosmpy.aerial.client.bank import create_bank_send_msg
from cosmpy.aerial.exceptions import BroadcastError, NotFoundError
from cosmpy.aerial.tx import SigningCfg, Transaction, TxFee
from cosmpy.aerial.wallet import LocalWallet
from cosmpy.crypto.keypairs import PrivateKey
from cosmpy.protos.cosmos.auth.v1beta1 import query_pb2 as auth
from cosmpy.protos.cosmos.bank.v1beta1 import query_pb2 as bank
from cosmpy.protos.cosmos.base.tendermint.v1beta1 import query_pb2 as comet
from cosmpy.protos.cosmos.staking.v1beta1 import query_pb2 as staking
from cosmpy.protos.cosmos.tx.v1beta1 import service_pb2 as txs
from google.protobuf import descriptor_pool, json_format, message_factory
from grpc_reflection.v1alpha import reflection_pb2
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

SCENARIO = """
chains:
  lava: { kind: lava, chain_id: lava-mainnet-1, start: 1000 }
pools:
  rest: { chain: lava, interface: rest, providers: 1 }
  grpc: { chain: lava, interface: grpc, providers: 1 }
  tm: { chain: lava, interface: tendermintrpc, providers: 1 }
"""
OPENING_BALANCE = 10**12
ALICE, BOB = (LocalWallet(PrivateKey(bytes([n]) * 32), prefix="lava@") for n in (1, 2))


@pytest.fixture
def world(serve):
    return serve(SCENARIO)


@pytest.fixture(params=["rest", "grpc"])
def pool(request):
    return request.param


def connect(world, pool, chain_id="lava-mainnet-1"):
    return LedgerClient(
        NetworkConfig(
            chain_id=chain_id,
            url=f"{pool}+{world.url(f'{pool}:1')}",
            fee_minimum_gas_price=0.01,
            fee_denomination="ulava",
            staking_denomination="ulava",
        )
    )


def channel_to(world):
    return grpc.insecure_channel(world.url("grpc:1").removeprefix("http://"))


def fetch(url):
    with urllib.request.urlopen(url, timeout=30) as reply:
        return json.load(reply)


def test_ordinary_reads(world, pool):
    client = connect(world, pool)
    assert (client.query_chain_id(), client.query_height()) == ("lava-mainnet-1", 1000)
    assert client.query_block(990).time < client.query_latest_block().time
    assert client.query_node_info().app_name == "lava"
    assert client.query_bank_balance(ALICE.address()) == OPENING_BALANCE
    assert [coin.denom for coin in client.query_bank_all_balances(ALICE.address())] == ["ulava"]
    assert client.query_account(ALICE.address()).sequence == 0
    assert client.query_staking_summary(ALICE.address()).total_staked == 0
    bonded = client.staking.Pool(staking.QueryPoolRequest()).pool.bonded_tokens
    assert sum(validator.tokens for validator in client.query_validators()) == int(bonded)
    assert len(client.tendermint.GetLatestValidatorSet(comet.GetLatestValidatorSetRequest()).validators) == 4


def test_a_transfer_is_mined_and_found(world, pool):
    client = connect(world, pool)
    sent = client.send_tokens(BOB.address(), 500, "ulava", ALICE, memo="rent")
    with pytest.raises(NotFoundError):
        client.query_tx(sent.tx_hash)
    world.control("/advance", {"blocks": 3})

    response = sent.wait_to_complete().response
    assert (response.height, response.events["transfer"]["amount"]) == (1001, "500ulava")
    assert client.query_block(1001).tx_hashes == [sent.tx_hash]
    fee = int(response.events["tx"]["fee"].removesuffix("ulava"))
    assert client.query_bank_balance(ALICE.address()) == OPENING_BALANCE - 500 - fee
    assert client.query_bank_balance(BOB.address()) == OPENING_BALANCE + 500
    assert client.query_account(ALICE.address()).sequence == 1
    found = client.txs.GetTxsEvent(txs.GetTxsEventRequest(query=f"transfer.recipient='{BOB.address()}'"))
    assert [tx.body.memo for tx in found.txs] == ["rent"]
    assert fetch(f"{world.url('tm:1')}/tx?hash=0x{sent.tx_hash}")["result"]["height"] == "1001"


def test_broadcast_tx_commit_answers_with_its_block(serve):
    world = serve(SCENARIO.replace("start: 1000", "start: 1000, block_time: 200ms"))
    client, tx = connect(world, "rest"), Transaction()
    tx.add_message(create_bank_send_msg(ALICE.address(), BOB.address(), 500, "ulava"))
    tx.seal(SigningCfg.direct(ALICE.public_key(), 0), TxFee(amount="2000ulava", gas_limit=200_000))
    tx.sign(ALICE.signer(), "lava-mainnet-1", client.query_account(ALICE.address()).number)
    reply = fetch(f"{world.url('tm:1')}/broadcast_tx_commit?tx=0x{tx.complete().tx.SerializeToString().hex()}")[
        "result"
    ]
    assert (reply["tx_result"]["code"], int(reply["height"])) == (0, client.query_tx(reply["hash"]).height)


def test_the_descriptors_agree_with_cosmpys(world):
    def agree(own, published):
        for field in own.fields:
            # Each is of one SDK version, and has a few fields that the other lacks.
            if other := published.fields_by_number.get(field.number):
                assert (field.name, field.type, field.label) == (other.name, other.type, other.label), field.full_name
                if field.message_type and field.full_name not in seen:
                    seen.add(field.full_name)
                    agree(field.message_type, other.message_type)

    seen = set()
    with channel_to(world) as channel:
        learned = descriptor_pool.DescriptorPool(ProtoReflectionDescriptorDatabase(channel))
        for module in (auth, bank, comet, staking, txs):
            [published] = module.DESCRIPTOR.services_by_name.values()
            for method in learned.FindServiceByName(published.full_name).methods:
                agree(method.input_type, published.methods_by_name[method.name].input_type)
                agree(method.output_type, published.methods_by_name[method.name].output_type)
    assert len(seen) > 100


def test_a_signature_for_another_chain_is_refused(world, pool):
    with pytest.raises(BroadcastError, match=r"chain-id \(lava-mainnet-1\)"):
        connect(world, pool, chain_id="lava-testnet-2").send_tokens(BOB.address(), 500, "ulava", ALICE)


def test_the_three_interfaces_agree(world):
    request = comet.GetBlockByHeightRequest(height=900)
    by_rest, by_grpc = (connect(world, pool).tendermint.GetBlockByHeight(request) for pool in ("rest", "grpc"))
    assert by_rest == by_grpc
    assert fetch(f"{world.url('tm:1')}/block?height=900")["result"]["block_id"]["hash"] == (
        by_grpc.block_id.hash.hex().upper()
    )
    path = "/cosmos.base.tendermint.v1beta1.Service/GetBlockByHeight"
    query = fetch(f"{world.url('tm:1')}/abci_query?path=%22{path}%22&data=0x{request.SerializeToString().hex()}")
    assert comet.GetBlockByHeightResponse.FromString(base64.b64decode(query["result"]["response"]["value"])) == by_grpc


@pytest.mark.parametrize("flags", [(), ("--classic",)])
def test_reflection_describes_every_service(serve, flags):
    with channel_to(serve(SCENARIO, *flags)) as channel:
        database = ProtoReflectionDescriptorDatabase(channel)
        learned = descriptor_pool.DescriptorPool(database)
        services = {name: learned.FindServiceByName(name) for name in database.get_services()}
        assert len(services) == (3 if flags else 9)
        method = services["cosmos.base.tendermint.v1beta1.Service"].methods_by_name["GetLatestBlock"]
        reply = message_factory.GetMessageClass(method.output_type)
        call = channel.unary_unary(f"/{method.containing_service.full_name}/{method.name}", None, reply.FromString)
        assert json_format.MessageToDict(call(b""))["block"]["header"]["height"] == "1000"


def test_reflection_v1_lists_the_services(world):
    # The two versions differ only in their package, and grpcio ships the messages of the older.
    with channel_to(world) as channel:
        call = channel.stream_stream(
            "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo",
            reflection_pb2.ServerReflectionRequest.SerializeToString,
            reflection_pb2.ServerReflectionResponse.FromString,
        )
        [reply] = call(iter([reflection_pb2.ServerReflectionRequest(list_services="")]))
    assert "cosmos.tx.v1beta1.Service" in [service.name for service in reply.list_services_response.service]


def test_a_status_reaches_the_client_with_its_metadata(world):
    world.set("grpc:1", mode="rate_limit", reply_headers={"x-edge": "a"}, reply_trailers={"x-quota": "0"})
    with channel_to(world) as channel, pytest.raises(grpc.RpcError) as raised:
        channel.unary_unary("/cosmos.base.tendermint.v1beta1.Service/GetNodeInfo")(b"", timeout=20)
    assert raised.value.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
    assert ("x-edge", "a") in raised.value.initial_metadata()
    assert ("x-quota", "0") in raised.value.trailing_metadata()
    [row] = world.control("/history")["history"]
    assert (row["grpc_status"], round(row["deadline_remaining_ms"], -4)) == ("RESOURCE_EXHAUSTED", 20_000)
