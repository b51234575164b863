"""web3.py against Ethereum providers, over HTTP and WebSocket."""

import asyncio

import pytest
from eth_account import Account
from eth_account.messages import encode_defunct
from web3 import AsyncWeb3, Web3, WebSocketProvider
from web3.exceptions import BlockNotFound, ContractLogicError, Web3RPCError

START = 20_000_000
ALICE = Account.from_key("0xac0974bec39a17e36ba4a6b4d238ff944bacb478cbed5efcae784d7bf4f2ff80")
STRANGER = "0x0000000000000000000000000000000000000007"
TOKEN = "0x1111111111111111111111111111111111111111"


def abi(name, inputs, output):
    inputs = [{"name": "", "type": kind} for kind in inputs]
    return {"type": "function", "name": name, "inputs": inputs, "outputs": [{"name": "", "type": output}]}


ERC20 = [
    abi("symbol", [], "string"),
    abi("balanceOf", ["address"], "uint256"),
    abi("transfer", ["address", "uint256"], "bool"),
    {
        "type": "event",
        "name": "Transfer",
        "anonymous": False,
        "inputs": [
            {"name": "from", "type": "address", "indexed": True},
            {"name": "to", "type": "address", "indexed": True},
            {"name": "value", "type": "uint256", "indexed": False},
        ],
    },
]


def scenario(**options):
    return {"chains": {"eth": {"kind": "eth", **options}}, "pools": {"eth": {"chain": "eth", "providers": 2}}}


def connect(served):
    return Web3(Web3.HTTPProvider(served.url("eth:1")))


def test_walks_100_blocks_back_by_parent_hash(serve):
    w3 = connect(serve(scenario()))
    block = w3.eth.get_block("latest")
    for number in range(START - 1, START - 101, -1):
        parent = w3.eth.get_block(block.parentHash)
        assert (parent.number, parent.hash, parent.timestamp) == (number, block.parentHash, block.timestamp - 12)
        block = parent
    assert block == w3.eth.get_block(START - 100)


def test_reads_over_http(serve):
    w3 = connect(serve(scenario()))
    assert w3.is_connected() and not w3.eth.syncing
    assert (w3.eth.chain_id, w3.net.version, w3.eth.gas_price) == (1, "1", 2 * 10**9)
    block = w3.eth.get_block("latest", full_transactions=True)
    receipts = w3.eth.get_block_receipts(block.number)
    assert [receipt.transactionHash for receipt in receipts] == [tx.hash for tx in block.transactions]
    assert w3.eth.get_logs({"blockHash": block.hash}) == [log for receipt in receipts for log in receipt.logs]
    assert w3.eth.fee_history(4, "latest", [50]).oldestBlock == START - 3
    assert w3.eth.get_block("pending").number == START + 1
    assert len(w3.tracing.trace_block(START)) == len(receipts)
    with w3.batch_requests() as batch:
        batch.add(w3.eth.get_block(5))
        batch.add(w3.eth.get_balance(ALICE.address))
        fifth, balance = batch.execute()
    assert (fifth.number, balance) == (5, Web3.to_wei(10_000, "ether"))
    with pytest.raises(BlockNotFound):
        w3.eth.get_block(START + 1)


def test_sends_a_transaction_and_waits_for_its_receipt(serve):
    w3 = connect(serve(scenario(block_time="200ms")))
    token = w3.eth.contract(TOKEN, abi=ERC20)
    transfer = token.functions.transfer(STRANGER, 42).build_transaction({"from": ALICE.address, "nonce": 0})
    signed = ALICE.sign_transaction(transfer)
    assert w3.eth.send_raw_transaction(signed.raw_transaction) == signed.hash
    receipt = w3.eth.wait_for_transaction_receipt(signed.hash, timeout=30)
    (event,) = token.events.Transfer().process_receipt(receipt)
    assert (receipt.status, dict(event.args)) == (1, {"from": ALICE.address, "to": STRANGER, "value": 42})
    assert (token.functions.symbol().call(), token.functions.balanceOf(STRANGER).call()) == ("ONE", 42)
    with pytest.raises(Web3RPCError, match="nonce too low"):
        w3.eth.send_raw_transaction(signed.raw_transaction)
    with pytest.raises(ContractLogicError, match="exceeds balance"):
        token.functions.transfer(ALICE.address, 43).call({"from": STRANGER})


def test_the_node_signs_for_each_development_account(serve):
    w3 = connect(serve(scenario()))
    accounts = w3.eth.accounts
    signatures = [w3.eth.sign(account, text="hello") for account in accounts]
    assert [Account.recover_message(encode_defunct(text="hello"), signature=each) for each in signatures] == accounts
    assert len(accounts) == 10


def test_calls_and_hears_heads_over_websocket(serve):
    served = serve(scenario())

    async def listen():
        async with AsyncWeb3(WebSocketProvider(served.ws_url("eth:1"))) as w3:
            subscription = await w3.eth.subscribe("newHeads")
            served.control("/advance", {"blocks": 2})
            pushes = w3.socket.process_subscriptions()
            first, second = [(await anext(pushes))["result"] for _ in range(2)]
            assert (first["number"], second["parentHash"]) == (START + 1, first["hash"])
            assert (await w3.eth.get_block("latest"))["hash"] == second["hash"]
            assert await w3.eth.unsubscribe(subscription)

    asyncio.run(asyncio.wait_for(listen(), 60))


def test_a_log_subscriber_follows_a_reorg(serve):
    served = serve(scenario())

    async def listen():
        async with AsyncWeb3(WebSocketProvider(served.ws_url("eth:1"))) as w3:
            await w3.eth.subscribe("logs", {})
            served.control("/advance", {"blocks": 3})
            served.control("/log", {"address": STRANGER, "data": "0xbeef"})
            served.control("/advance", {"blocks": 2})
            served.control("/reorg", {"depth": 3})
            served.control("/advance", {"blocks": 1})
            kept, removed = [], 0
            async for push in w3.socket.process_subscriptions():
                log = dict(push["result"])
                if log["removed"]:
                    kept.remove(log | {"removed": False})
                    removed += 1
                else:
                    kept.append(log)
                if (log["blockNumber"], log["address"]) == (START + 6, STRANGER):
                    break
            assert removed == 7
            assert kept == [dict(log) for log in await w3.eth.get_logs({"fromBlock": START + 1})]

    asyncio.run(asyncio.wait_for(listen(), 60))
